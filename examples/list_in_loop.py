"""A pendulum, integrated for as many steps as the caller asks.

AutoGraph turns the `for` into a graph loop, whose Python runs only once. So each list gets a single
tensor, and that one cannot leave the loop.
"""

import tensorflow as tf

GRAVITY = 9.81
TIME_STEP = 0.01


@tf.function
def swing(angle: tf.Tensor, steps: tf.Tensor):
    speed = tf.zeros_like(angle)
    angles = [angle]  # The path starts with the release.
    energies = []
    for _ in tf.range(steps):
        speed -= TIME_STEP * GRAVITY * tf.sin(angle)
        angle += TIME_STEP * speed
        angles.append(angle)
        energies.append(0.5 * speed**2 - GRAVITY * tf.cos(angle))
    return tf.stack(angles), tf.stack(energies)
