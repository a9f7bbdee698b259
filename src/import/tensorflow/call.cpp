#include "import/tensorflow/call.h"

#include "import/tensorflow/tensors.h"

namespace kiln::tensorflow {

Call::Call(Draft& draft, Items inputs, Datum::Fields attributes, Shape iterations)
    : BasicCall(draft, std::move(inputs), std::move(attributes)), iterations_(std::move(iterations)) {
  ignore({"N",         "Index",        "R",          "S",          "SrcT",
          "T",         "T_threshold",  "TI",         "Ta",         "Taxis",
          "Tb",        "Tblock_shape", "Tcond",      "Tcrops",     "Tdim",
          "Tidx",      "Tin",          "Tindex",     "Tindices",   "Tinput",
          "Tk",        "Tlabels",      "Tlen",       "Tmultiples", "Tnumsegments",
          "Tpaddings", "Tparams",      "Tperm",      "Tseed",      "Tsegmentids",
          "Tshape",    "Tshift",       "index_type", "U"});
}

DType Call::dtype(std::string_view name, std::optional<DType> fallback) {
  return has(name) || !fallback ? dtype_named(text(name)) : *fallback;
}

std::optional<Ints> Call::shape_attribute(std::string_view name) {
  return has(name) ? std::optional(integers(name)) : std::nullopt;
}

}  // namespace kiln::tensorflow
