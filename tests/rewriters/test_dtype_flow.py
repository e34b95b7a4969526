"""What the fixes assume about the dtypes of ops holds on real TensorFlow."""

from support.loop_fixes import assert_all_work, traced

ELEMENTS = [
    "tf.pad(x, [[1, 1], [0, 0]])",
    "tf.linalg.logdet(tf.linalg.matrix_transpose(x))",
    "tf.linalg.eigvalsh(tf.linalg.pinv(tf.linalg.set_diag(x, x[0])))",
    "tf.image.rot90(tf.image.flip_up_down(tf.image.flip_left_right(x[..., None])))",
    "tf.image.central_crop(tf.image.crop_to_bounding_box(x[..., None], 0, 0, 2, 2), 0.9)",
    "tf.math.segment_max(tf.math.segment_mean(x, [0, 1]), [0, 0])",
    "tf.math.unsorted_segment_mean(tf.keras.activations.hard_sigmoid(x), [0, 0], 1)",
    "tf.nn.sparse_softmax_cross_entropy_with_logits([0, 1], x)",
    "tf.nn.sigmoid_cross_entropy_with_logits(labels=x, logits=x)",
    "tf.image.resize(x[..., None], [1, 1])",
]


def test_an_array_gets_the_dtype_of_what_is_written_to_it():
    body = "found = []\nfor _ in tf.range(n):\n    found.append({})\nreturn tf.stack(found)"
    assert_all_work(
        {f"p{n}": traced(body.format(element)) for n, element in enumerate(ELEMENTS)},
        f"""
        x = tf.constant([[2, 1], [1, 2]], tf.float64)
        for n, element in enumerate({ELEMENTS}):
            result, expected = globals()[f"p{{n}}"].f(x, tf.constant(1)), eval(element)
            assert result.dtype == expected.dtype, element
            same(result, [expected])
        """,
    )
