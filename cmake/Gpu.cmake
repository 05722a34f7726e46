# The vendors' headers, as `ccc-gpu-headers`. Their libraries are never linked.
#
# CCC_HAS_CUDA, CCC_HAS_NVML, CCC_HAS_NVTX and CCC_HAS_HIP say which were found,
# both here and as macros that are 0 or 1.

add_library(ccc-gpu-headers INTERFACE)

function(ccc_find_gpu_header name header without)
  find_path(CCC_${name}_INCLUDE_DIR ${header} PATH_SUFFIXES include ${ARGN})
  if(CCC_${name}_INCLUDE_DIR)
    set(found 1)
    target_include_directories(ccc-gpu-headers SYSTEM INTERFACE
                               ${CCC_${name}_INCLUDE_DIR})
  else()
    set(found 0)
    message(WARNING "${header} was not found, so ${without}. Run "
            "scripts/setup, or set CCC_${name}_INCLUDE_DIR.")
  endif()
  target_compile_definitions(ccc-gpu-headers INTERFACE CCC_HAS_${name}=${found})
  set(CCC_HAS_${name} ${found} PARENT_SCOPE)
endfunction()

# The last is where scripts/setup puts what the toolkit lacks.
set(toolkits HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda
    ${PROJECT_SOURCE_DIR}/.cache/cuda/nvidia/cu13)
ccc_find_gpu_header(CUDA cudaTypedefs.h "the CUDA back end is left out"
                    ${toolkits})
ccc_find_gpu_header(NVML nvml.h "ll128 is never used between two GPUs"
                    ${toolkits})
ccc_find_gpu_header(NVTX nvtx3/nvToolsExt.h "there are no NVTX ranges"
                    ${toolkits})
ccc_find_gpu_header(HIP hip/hip_runtime_api.h "the HIP back end is left out"
                    PATHS ENV ROCM_PATH /opt/rocm)
target_compile_definitions(ccc-gpu-headers INTERFACE __HIP_PLATFORM_AMD__)
