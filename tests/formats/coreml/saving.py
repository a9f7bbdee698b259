import coremltools as ct

from tests.formats.case import Case

FILES = {"neuralnetwork": "model.mlmodel", "mlprogram": "model.mlpackage"}


def convert(source, form, **options):
    if form == "mlprogram":
        options = {"compute_precision": ct.precision.FLOAT32, "minimum_deployment_target": ct.target.iOS18} | options
    return ct.convert(source, convert_to=form, skip_model_load=True, **options)


def save(model, folder, runs):
    """The outputs of a run are in the order of the model's."""
    spec = model.get_spec()
    kind = spec.WhichOneof("Type")
    if kind == "mlProgram":
        main = spec.mlProgram.functions["main"]
        kinds = {operation.type for operation in main.block_specializations[main.opset].operations} - {"const"}
    else:
        kinds = {layer.WhichOneof("layer") for layer in getattr(spec, kind).layers}
    name = FILES["mlprogram" if kind == "mlProgram" else "neuralnetwork"]
    model.save(str(folder / name))
    names = [output.name for output in spec.description.output]
    return Case(name, [(inputs, dict(zip(names, outputs, strict=True))) for inputs, outputs in runs], list(kinds))
