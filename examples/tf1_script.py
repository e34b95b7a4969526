"""A TensorFlow 1 script that collects each day's change in price.

A loop variable must keep its structure, so a Python list cannot grow in one.
"""

import tensorflow as tf

prices = tf.Variable(tf.random_normal([10], mean=100.0))
days = tf.placeholder(tf.int32, [])


def more_days(day, changes):
    return day < days


def add_change(day, changes):
    change = tf.gather(prices, day) - tf.gather(prices, day - 1)
    changes.append(change)
    return day + 1, changes


last_day, daily_changes = tf.while_loop(more_days, add_change, [tf.constant(1), []])
