from educe_jax.files import typed_yaml


def test_no_break_spaces_lay_a_file_out_as_spaces_do_and_stay_within_a_text():
    typed = "topics:\n\xa0\xa0-\xa0name:\xa0Order\xa0#12\n"
    ((key, topics),) = typed_yaml.compose(typed, "a.yaml", ["name"]).value
    ((inner, name),) = topics.value[0].value
    assert (key.value, inner.value, name.value) == ("topics", "name", "Order\xa0#12")
