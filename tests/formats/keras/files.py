"""The forms of a saved model, and what other versions and other writers put in them."""

import json
import zipfile

import h5py
import numpy as np

from tests.formats.keras.saving import H5, KERAS, NEW, OLD, OLD_KERAS, case


def variant(flavours, refusal=None):
    """Makes cases of a function that changes the files of a small model."""

    def register(after):
        def build(k, layers, x):
            y = layers.Dense(4, "hard_sigmoid", name="hidden")(x)
            return layers.Dense(2, name="head")(layers.BatchNormalization(name="norm")(y))

        build.__name__ = after.__name__
        return case((3,), flavours=flavours, refusal=refusal, after=after)(build)

    return register


def architecture(case, model, folder):
    (folder / case.model).unlink()
    (folder / "network.json").write_text(model.to_json())
    case.model = "network.json"


@variant([KERAS, H5])
def small(case, model, folder):
    """Left as it is, for tests of options and of damage."""


@variant([KERAS, OLD_KERAS])
def unzipped(case, model, folder):
    with zipfile.ZipFile(folder / case.model) as archive:
        archive.extractall(folder / "model")
    (folder / case.model).unlink()
    case.model = "model"


@variant(NEW)
def deflated(case, model, folder):
    with zipfile.ZipFile(folder / case.model) as archive:
        members = {name: archive.read(name) for name in sorted(archive.namelist())}
    with zipfile.ZipFile(folder / case.model, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


@variant([KERAS, OLD_KERAS])
def weights_beside(case, model, folder):
    architecture(case, model, folder)
    model.save_weights(folder / "network.weights.h5")


@variant(OLD)
def weights_given(case, model, folder):
    architecture(case, model, folder)
    model.save_weights(folder / "trained.h5")
    case.options = {"weights": "trained.h5"}
    # Those of another session have other names.
    with h5py.File(folder / "trained.h5", "a") as file:
        file.move("hidden", "dense_7")
        file.attrs["layer_names"] = [name.replace("hidden", "dense_7") for name in file.attrs["layer_names"]]


@variant(NEW, refusal=r'(?s)its weights are missing.*"network.weights.h5".*weights=')
def weights_missing(case, model, folder):
    architecture(case, model, folder)


@variant([KERAS, *OLD], refusal=r"(?s)it holds weights, but no architecture.*model.save\(\)")
def weights_alone(case, model, folder):
    (folder / case.model).unlink()
    case.model = "model.weights.h5" if case.model.endswith("keras") else "weights.h5"
    model.save_weights(folder / case.model)


@variant(NEW, refusal=r'layer "norm" has 4 weights, but the file has 0')
def weights_of_another_model(case, model, folder):
    type(model)(model.input, model.get_layer("hidden").output).save_weights(folder / "other.weights.h5")
    case.options = {"weights": "other.weights.h5"}


@variant([OLD_KERAS])
def paths_of_keras_2_13_on_windows(case, model, folder):
    unzipped_folder = folder / "model"
    with zipfile.ZipFile(folder / case.model) as archive:
        archive.extractall(unzipped_folder)
    with h5py.File(unzipped_folder / "model.weights.h5", "a") as file:
        for name in list(file["layers"]):
            file.move(f"layers/{name}", f"_layer_checkpoint_dependencies\\{name}")
    (folder / case.model).unlink()
    case.model = "model"


def rewriting_kernel(flavours=(H5,), refusal=None):
    """Makes cases of a function that writes the first kernel in another way."""

    def register(write):
        def after(case, model, folder):
            with h5py.File(folder / case.model, "a") as file:
                group = file["model_weights/hidden"]
                name = group.attrs["weight_names"][0]
                kernel = group[name][...]
                del group[name]
                write(group, name, kernel)

        after.__name__ = write.__name__
        return variant(flavours, refusal)(after)

    return register


@rewriting_kernel()
def compressed_dataset(group, name, kernel):
    group.create_dataset(name, data=kernel, chunks=(2, 3), compression="gzip", shuffle=True)


@rewriting_kernel()
def big_endian_dataset(group, name, kernel):
    group[name] = kernel.astype(">f4")


@rewriting_kernel(refusal=r'"hidden" \(Dense\): its kernel has the shape \[4, 3\], but needs \[3, 4\]')
def misshapen_dataset(group, name, kernel):
    group[name] = kernel.T


@rewriting_kernel(refusal="compressed by a plugin")
def dataset_of_a_plugin(group, name, kernel):
    group.create_dataset(name, data=(kernel * 0).repeat(100, 0), compression="lzf")


@rewriting_kernel(refusal="a link that may lead to another file")
def external_link(group, name, kernel):
    group[name] = h5py.ExternalLink("other.h5", "kernel")


@rewriting_kernel(refusal="a dataset in another file")
def external_storage(group, name, kernel):
    group.create_dataset(name, kernel.shape, kernel.dtype, external=[("arrays.bin", 0, kernel.nbytes)])


@rewriting_kernel(refusal="a dataset in another file")
def virtual_dataset(group, name, kernel):
    layout = h5py.VirtualLayout(kernel.shape, kernel.dtype)
    layout[:] = h5py.VirtualSource("other.h5", "kernel", kernel.shape)
    group.create_virtual_dataset(name, layout)


@rewriting_kernel(refusal="more data than it can hold")
def enormous_dataset(group, name, kernel):
    group.create_dataset(name, (1 << 20, 1 << 20), kernel.dtype, chunks=(4, 4))


def editing_architecture(refusal):
    def register(edit):
        def after(case, model, folder):
            with h5py.File(folder / case.model, "a") as file:
                document = json.loads(file.attrs["model_config"])
                edit({layer["name"]: layer for layer in document["config"]["layers"]}, file.attrs)
                file.attrs["model_config"] = json.dumps(document)

        after.__name__ = edit.__name__
        return variant(OLD, refusal)(after)

    return register


@editing_architecture(r'"hidden" \(Dense\): the attribute "temperature" is not supported')
def unknown_setting(layers, attributes):
    layers["hidden"]["config"]["temperature"] = 2


@editing_architecture("feed one another in a cycle")
def cycle(layers, attributes):
    layers["hidden"]["inbound_nodes"] = [[["norm", 0, 0, {}]]]


@editing_architecture('Keras "1.2.2" saved it')
def keras_1(layers, attributes):
    attributes["keras_version"] = "1.2.2"


@editing_architecture(None)
def settings_of_keras_2_2(layers, attributes):
    settings = layers["norm"]["config"]
    settings["epsilon"] = {"type": "ndarray", "value": settings["epsilon"]}
    del settings["dtype"]
    attributes["keras_version"] = np.bytes_("2.2.4")
