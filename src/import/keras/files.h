// The ways in which Keras saves a model: an archive, the same as a folder, an HDF5 file, or JSON with weights apart.
#pragma once

#include "import/datum.h"
#include "import/keras/hdf5.h"
#include "import/keras/version.h"
#include "import/options.h"
#include "import/zip.h"

namespace kiln::keras {

struct Saved {
  Datum architecture;
  Version version;
  /// Empty unless the file says.
  std::string backend;
  Hdf5 weights;
  /// Holds the layers' assets, if there is one.
  std::optional<Zip> archive;
};

Saved open_saved(const ModelFile& file, const ReadOptions& options);

}  // namespace kiln::keras
