import pytest
from ctlflow.rewriters.planning import Decline
from ctlflow.rewriters.spelling import IN_V1
from support.edits import Snippet
from support.tensorflow_runs import check_on_tensorflow

TF, V1 = "import tensorflow as tf", "import tensorflow.compat.v1 as tf"


@pytest.mark.parametrize(
    ("imports", "dotted", "spelled"),
    [
        (TF, "tensorflow.where", "tf.where"),
        (TF, "tensorflow.compat.v1.assign", "tf.compat.v1.assign"),
        (TF, "keras.ops.cond", "tf.keras.ops.cond"),
        ("import tensorflow.compat.v1", "tensorflow.where", "tensorflow.where"),
        ("import tensorflow.compat.v2 as tf", "tensorflow.where", "tf.where"),
        (V1, "tensorflow.where", "tf.where_v2"),
        (V1, "tensorflow.TensorArray", "tf.TensorArray"),
        (V1, "tensorflow.compat.v1.where", "tf.where"),
        (V1, "tensorflow.compat.v2.cond", "tf.compat.v2.cond"),
        (f"{V1}\nimport tensorflow as tf2", "tensorflow.where", "tf2.where"),
        (f"{TF}\ntf = tf.compat.v1", "tensorflow.where", "tf.where_v2"),
        (f"try: {V1}\nexcept ImportError: {TF}", "tensorflow.where", "tf.where_v2"),
        (f"try: {TF}\nexcept ImportError: tf = None", "tensorflow.where", "tf.where"),
        (f"{TF}\nfrom tensorflow import where", "tensorflow.where", "where"),
        ("from tensorflow import math as m", "tensorflow.math.log", "m.log"),
        (f"{TF}\nimport keras\nfrom keras import ops", "keras.ops.where", "ops.where"),
        ("from tensorflow import keras", "keras.ops.where", "keras.ops.where"),
    ],
)
def test_names_are_spelled_as_the_file_does(imports, dotted, spelled):
    fix = Snippet(f"{imports}\ndef f():\n  here")
    assert fix.spell(dotted, fix.statement("here")) == spelled
    assert not fix.finish("Edit").edits


def test_in_code_written_for_tf1_the_root_is_v1():
    fix = Snippet(f"{TF}\nhere", tf1=True)
    assert fix.spell("tensorflow.where", fix.statement("here")) == "tf.where_v2"
    assert fix.spell("tensorflow.compat.v1.assign", fix.statement("here")) == "tf.assign"


def test_the_v1_spellings_exist_and_mean_the_same():
    check_on_tensorflow(f"""
        from inspect import unwrap
        import tensorflow as tf
        for name, in_v1 in {IN_V1!r}.items():
            assert unwrap(eval("tf." + name)) is unwrap(eval("tf.compat.v1." + in_v1)), name
    """)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("here", f"{TF}\n\ntf.where"),
        ('"""Doc."""\nhere', f'"""Doc."""\n\n{TF}\ntf.where'),
        ("import os\n\nhere", f"import os\n\n{TF}\n\ntf.where"),
        ("import numpy\nimport zarr\nhere", f"import numpy\n{TF}\nimport zarr\ntf.where"),
        (f"{TF}\ndef f(tf): here", f"{TF}\nimport tensorflow\ndef f(tf): tensorflow.where"),
        (f"here\n{TF}", f"import tensorflow\n\ntensorflow.where\n{TF}"),
    ],
)
def test_an_import_is_added_when_none_serves(source, expected):
    fix = Snippet(source)
    fix.replace(fix.node("here"), fix.spell("tensorflow.where", fix.node("here")))
    fix.becomes(expected)


def test_no_name_is_taken_over():
    fix = Snippet("tf = tensorflow = 1\nhere")
    with pytest.raises(Decline, match="means something else"):
        fix.spell("tensorflow.where", fix.node("here"))


def test_fresh_names_hide_nothing():
    fix = Snippet("a = 1\ndef f(b):\n  def g(c): here\ndef h(d): pass")
    names = [fix.fresh_name(wish, fix.node("here")) for wish in ("a", "b", "c", "d", "d", "max")]
    assert names == ["a_2", "b_2", "c_2", "d", "d_2", "max_2"]
