from labelthrift.web.templates import _with_code


def test_only_backticks_become_markup():
    shown = _with_code("<b> needs `--control <i>`.")
    assert shown == "&lt;b&gt; needs <code>--control &lt;i&gt;</code>."
