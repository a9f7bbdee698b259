// Every function that builds graphs.
#pragma once

#include "ops/activations.h"
#include "ops/control.h"
#include "ops/indexing.h"
#include "ops/joining.h"
#include "ops/linear.h"
#include "ops/map.h"
#include "ops/normalization.h"
#include "ops/reductions.h"
#include "ops/sequence.h"
#include "ops/sources.h"
#include "ops/views.h"
#include "ops/windowed.h"
