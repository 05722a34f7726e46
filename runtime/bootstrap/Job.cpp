#include "runtime/bootstrap/Job.h"
