"""Small labelling configs, from parts."""

TEXT = '<Text name="t" value="$text"/>'


def view(*tags, **attributes):
    return f"<View {_written(attributes)}>{''.join(tags)}</View>"


def labels(*values, name="ner", tag="Labels", **attributes):
    inner = "".join(f'<Label value="{each}"/>' for each in values)
    return f'<{tag} name="{name}" {_written({"toName": "t"} | attributes)}>{inner}</{tag}>'


def choices(*values, name="kind", tag="Choices", **attributes):
    return labels(*values, name=name, tag=tag, **attributes).replace("<Label ", "<Choice ")


def relations(*kinds):
    inner = "".join(f'<Relation value="{each}"/>' for each in kinds)
    return f"<Relations>{inner}</Relations>"


def _written(attributes):
    return " ".join(f'{name}="{value}"' for name, value in attributes.items())
