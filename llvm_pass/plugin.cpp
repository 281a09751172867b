// The pass plugin: which steps run, and where in LLVM's pipeline.
//
// clang has no way to give a pass plugin options, so they come from the environment:
//
//   LEOFUZZ_PASS_JOB         export, outline, fuzz, compare, trace, observe, confirm, arithmetic or
//                            uninitialised; or `split` and then `unit`, which do the work of `fuzz`
//                            in units; or `loadable`; or `scopes` and `conditions`, which
//                            conditions.h describes
//   LEOFUZZ_PASS_FILE        where `export` and `outline` write; where `fuzz` and `split` read the
//                            probe plan, beside which `split` writes; where `loadable` reads
//   LEOFUZZ_PASS_SANITIZER   1 if the executable gets AddressSanitizer
//   LEOFUZZ_PASS_TOLERATED   the checks that may fail, a line for each: name.c:LINE:COLUMN
//   LEOFUZZ_PASS_UNSIGNED    1 if unsigned overflow is a crash even where the check is recoverable
#include "added_checks.h"
#include "conditions.h"
#include "loadable.h"
#include "observe.h"
#include "passes.h"
#include "units.h"

#include <llvm/IR/DebugInfo.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/Path.h>
#if __has_include(<llvm/Plugins/PassPlugin.h>)
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

#include <cstdlib>

using namespace llvm;

namespace leofuzz {
namespace {

StringRef setting(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

void instrument(Module &module, StringRef job, Layout layout) {
  const StringRef file = setting("LEOFUZZ_PASS_FILE");
  const bool confirms = job == "confirm" || job == "arithmetic";
  dropToleratedChecks(module, setting("LEOFUZZ_PASS_TOLERATED"));
  if (job != "confirm" && setting("LEOFUZZ_PASS_UNSIGNED") != "1")
    dropSilentChecks(module);
  if (job == "fuzz") {
    const Partition partition(module); // of sizes without probes
    const ProgramIndex index(module);
    const AddedChecks checks(index, file);
    markArithmetic(module, checks);
    const auto targets = insertProbes(index, file, layout);
    checkArithmetic(module, /*reports=*/false);
    allowSanitizer(module);
    allowOptimiser(module);
    keepUnsetPaths(module, checks); // while the locals are still in memory
    keepNearFaults(targets, partition);
  } else if (job == "compare") {
    insertCompareLog(ProgramIndex(module));
  } else if (job == "trace") {
    insertTracing(ProgramIndex(module));
  } else if (job == "observe") {
    insertObservers(ProgramIndex(module));
    allowSanitizer(module);
  } else if (job == "uninitialised") {
    trapFailedChecks(module);
    stubAbsentSanitizers(module, false); // first, so that the stubs count as the program's code
    keepFramePointers(module);
    allowMemorySanitizer(module, AddedChecks(ProgramIndex(module), file));
    return;
  } else if (confirms) {
    markArithmetic(module, AddedChecks(ProgramIndex(module), file));
    checkArithmetic(module, /*reports=*/true);
    touchIndirectCallees(module);
    reportFatalNegations(module);
    keepFramePointers(module);
    allowSanitizer(module);
  } else {
    report_fatal_error(Twine("unknown LEOFUZZ_PASS_JOB: ") + job, false);
  }
  if (!confirms) {
    trapFailedChecks(module);
    StripDebugInfo(module); // nothing symbolises these, and it slows the compiler
  }
  stubAbsentSanitizers(module, setting("LEOFUZZ_PASS_SANITIZER") == "1");
}

// Writes nothing for a program that is better compiled whole.
void split(Module &module) {
  const Partition partition(module);
  if (!partition.isWorthwhile())
    return;
  instrument(module, "fuzz", Layout::Units);
  writeUnits(module, partition, sys::path::parent_path(setting("LEOFUZZ_PASS_FILE")));
}

void beforeOptimisation(Module &module) {
  const StringRef job = setting("LEOFUZZ_PASS_JOB"), file = setting("LEOFUZZ_PASS_FILE");
  if (job != "unit")
    setAsideOwnAllocator(module);
  if (job == "export")
    exportGraphs(ProgramIndex(module), file);
  else if (job == "outline")
    writeOutline(ProgramIndex(module), file);
  else if (job == "scopes")
    exportScopes(ProgramIndex(module), file);
  else if (job == "conditions")
    insertConditions(ProgramIndex(module), file);
  else if (job == "loadable")
    makeLoadable(module, file);
  else if (job == "split")
    split(module);
  else if (job != "unit")
    instrument(module, job, Layout::Whole);
}

// A plugin's last step still comes before the sanitizer's.
void afterOptimisation(Module &module) {
  const StringRef job = setting("LEOFUZZ_PASS_JOB");
  const bool isUnit = job == "unit";
  if (job == "fuzz" || isUnit) {
    insertEdgeCoverage(module, isUnit ? Layout::Units : Layout::Whole);
    insertFuel(module);
    guardWatches(module);
  }
  if (isUnit)
    restoreVariableSizes(module);
  if (job == "fuzz" || job == "compare" || (isUnit && module.getSourceFileName() == dataUnit))
    deferConstructors(module);
}

template <void (*Step)(Module &)> struct LeoFuzzPass : PassInfoMixin<LeoFuzzPass<Step>> {
  static PreservedAnalyses run(Module &module, ModuleAnalysisManager & /*analyses*/) {
    Step(module);
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }
};

void registerPasses(PassBuilder &builder) {
  builder.registerPipelineParsingCallback([](StringRef name, ModulePassManager &passes, auto) {
    if (name == "leofuzz")
      passes.addPass(LeoFuzzPass<beforeOptimisation>());
    return name == "leofuzz";
  });
  builder.registerPipelineStartEPCallback([](ModulePassManager &passes, auto...) {
    passes.addPass(LeoFuzzPass<beforeOptimisation>());
  });
  builder.registerOptimizerLastEPCallback(
      [](ModulePassManager &passes, auto...) { passes.addPass(LeoFuzzPass<afterOptimisation>()); });
}

} // namespace
} // namespace leofuzz

extern "C" LLVM_ATTRIBUTE_WEAK PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "leofuzz", "1", leofuzz::registerPasses};
}
