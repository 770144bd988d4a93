"""Read what was stored when a project had one question: models 1 and 2, and databases to 0004."""

from typing import Any


def about_of_one_question(stored: dict[str, Any]) -> dict[str, Any]:
    """Convert an old model's description into the JSON of today's `About`.

    The old description has the recipe's fields at its top level.
    """
    schema = schema_of_one_question(stored["question"])
    question = schema["tags"][0]["question"]
    # The first exports name no learner.
    learner = stored.get("learner") or ("crf" if question["job"] == "spans" else "svm")
    facet = {"question": question, "learner": learner, "trained_on": stored["trained_on"]}
    return {"recipe": stored | {"job": question["job"]}, "schema": schema, "facets": [facet]}


def schema_of_one_question(stored: dict[str, Any]) -> dict[str, Any]:
    """Convert an old project's one question into the JSON of today's `Schema`.

    The migration of databases calls it too.
    """
    job = stored.get("job", "spans")
    given = stored.get("given_control")
    name = stored["control"]
    target = stored["target"]
    kind = "labels" if job == "spans" or name == given else "choices"
    if job == "relations":
        name = "relations"
        kind = "relation"
    source = {"name": target, "value": f"${stored['text_key']}"}
    question = {"job": job, "labels": stored["labels"], "name": name}
    question["exclusive"] = stored.get("exclusive", False)
    shown = {"to_name": target, "kind": "labels", "labels": stored.get("given_labels", [])}
    return {
        "sources": [source | {"from_files": stored.get("from_files", False)}],
        "tags": [{"question": question, "to_name": target, "kind": kind}],
        "given": shown | {"name": given} if given else None,
    }
