"""What must be refused, by name."""

import keras
import tensorflow as tf

from tests.formats.keras.saving import BOTH, FLAVOURS, H5, KERAS, NEW, OLD, OLD_KERAS, Input, case

# Keras saves a lambda's code with the path of its file, and this has none.
DOUBLE = eval("lambda x: x * 2")


@case((3,), flavours=FLAVOURS, refusal=r'(?s)2 layers.*"twice", "inner/again" \(Lambda\).*SavedModel')
def lambda_layers(k, layers, x):
    inner = k.Sequential([k.Input((3,)), layers.Dense(3), layers.Lambda(DOUBLE, name="again")], name="inner")
    return inner(layers.Dense(3)(layers.Lambda(DOUBLE, name="twice")(x)))


@case((4, 3), flavours=FLAVOURS, refusal=r'(?s)"scale" of the class "Scale".*custom.*SavedModel')
def custom_layer_within_a_wrapper(k, layers, x):
    class Scale(layers.Layer):
        def build(self, shape):
            self.factor = self.add_weight(name="factor", shape=())

        def call(self, x):
            return x * self.factor

        def compute_output_shape(self, shape):
            return shape

    return layers.Dense(2)(layers.TimeDistributed(Scale())(x))


@case((3,), flavours=[KERAS, OLD_KERAS], refusal=r'"dense" \(Dense\): it is a custom class')
def custom_class_with_a_built_in_name(k, layers, x):
    class Dense(layers.Dense):
        def call(self, x):
            return -super().call(x)

    return Dense(2)(x)


@case((3,), flavours=BOTH, refusal=r'the activation "hard_swish" is a custom function')
def custom_activation(k, layers, x):
    def hard_swish(x):
        return -x

    return layers.Dense(2, hard_swish)(x)


@case((3,), flavours=[KERAS, OLD_KERAS], refusal=r'(?s)"Network", and neither Sequential nor Functional.*SavedModel')
def subclassed_model(k, layers, x):
    class Network(k.Model):
        def __init__(self):
            super().__init__()
            self.dense = layers.Dense(2)

        def call(self, x):
            return self.dense(x)

    model = Network()
    model(keras.ops.ones((1, 3)))
    return model


@case((4,), flavours=NEW, refusal=r"\(Dense\): quantised layers are not supported")
def quantised(k, layers, x):
    model = k.Model(x, layers.Dense(2)(x))
    model.quantize("int8")
    return model


@case((3,), refusal=r'"inner/dropout" \(Dropout\): the model calls it with training=True')
def dropout_in_inference(k, layers, x):
    return k.Sequential([k.Input((3,)), layers.Dropout(0.5)], name="inner")(x, training=True)


@case(Input((3,), 9, "int64"), flavours=NEW, refusal=r"\(Hashing\): .* not supported")
def hashing(k, layers, x):
    return layers.Hashing(4)(x)


@case((3,), flavours=[KERAS, H5], refusal=r"\(Average\): .* not supported")
def unknown_operation_with_the_name_of_a_layer(k, layers, x):
    return k.ops.average(x)


@case((3, 4, 2), flavours=OLD, refusal=r"\(tf.image.transpose\): .* not supported")
def unknown_function_with_the_name_of_another(k, layers, x):
    return tf.image.transpose(x)
