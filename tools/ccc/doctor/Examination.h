// Runs all of `ccc doctor`'s checks, and prints what they find.

#ifndef CCC_TOOLS_CCC_DOCTOR_EXAMINATION_H
#define CCC_TOOLS_CCC_DOCTOR_EXAMINATION_H

namespace ccc::doctor {

struct Options {
  /// 0 asks about the machine.
  int process = 0;
  bool json = false;
  bool runsTrials = true;
};

/// Returns the exit status.
int examine(const Options &options);

} // namespace ccc::doctor

#endif // CCC_TOOLS_CCC_DOCTOR_EXAMINATION_H
