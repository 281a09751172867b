#include "trace_runtime.h"

using namespace llvm;

namespace leofuzz {

lf_site TraceRuntime::placeOf(const Instruction &instruction) const {
  lf_site site{};
  site.block = index.idOf(instruction.getParent());
  if (const auto lines = index.linesOf(instruction); !lines.empty()) {
    site.lines[0] = {lines.front().file, lines.front().line};
    site.lines[1] = {lines.back().file, lines.back().line};
  }
  return site;
}

unsigned TraceRuntime::addSite(const lf_site &site) {
  sites.push_back(site);
  return sites.size() - 1;
}

Value *TraceRuntime::word(IRBuilder<> &builder, Value *value) {
  if (value->getType()->isPointerTy())
    return builder.CreatePtrToInt(value, builder.getInt64Ty());
  return builder.CreateZExtOrTrunc(value, builder.getInt64Ty());
}

CallInst *TraceRuntime::call(IRBuilder<> &builder, StringRef name,
                             ArrayRef<Value *> operands) const {
  SmallVector<Value *, 7> words;
  for (Value *operand : operands)
    words.push_back(word(builder, operand));
  const SmallVector<Type *, 7> types(words.size(), builder.getInt64Ty());
  auto *type = FunctionType::get(builder.getInt64Ty(), types, false);
  FunctionCallee callee = index.module.getOrInsertFunction(("leofuzz_trace_" + name).str(), type);
  cast<Function>(callee.getCallee())->setDSOLocal(true);
  return builder.CreateCall(callee, words);
}

Constant *TraceRuntime::constantTable(Constant *contents, StringRef name) const {
  const auto linkage = name.empty() ? GlobalValue::PrivateLinkage : GlobalValue::ExternalLinkage;
  auto *table =
      new GlobalVariable(index.module, contents->getType(), true, linkage, contents, name);
  table->setAlignment(Align(sizeof(uint64_t)));
  return table;
}

void TraceRuntime::defineTable(StringRef name, Constant *contents, size_t count) const {
  constantTable(contents, name);
  constantTable(ConstantInt::get(Type::getInt32Ty(contents->getContext()), count),
                (name + "_count").str());
}

void TraceRuntime::defineGlobalsTable() const {
  IRBuilder<> builder(index.module.getContext());
  std::vector<Constant *> words; // each variable's start and size
  for (GlobalVariable &global : index.module.globals()) {
    if (global.isDeclarationForLinker() || global.isThreadLocal() || global.hasAppendingLinkage() ||
        global.hasSection() || global.getAddressSpace() != 0)
      continue;
    words.push_back(ConstantExpr::getPtrToInt(&global, builder.getInt64Ty()));
    words.push_back(
        builder.getInt64(index.module.getDataLayout().getTypeAllocSize(global.getValueType())));
  }
  auto *type = ArrayType::get(builder.getInt64Ty(), words.size());
  defineTable("leofuzz_trace_globals", ConstantArray::get(type, words), words.size() / 2);
}

void TraceRuntime::defineSitesTable() const {
  const ArrayRef<uint8_t> bytes(reinterpret_cast<const uint8_t *>(sites.data()),
                                sites.size() * sizeof(lf_site));
  defineTable("leofuzz_trace_sites", ConstantDataArray::get(index.module.getContext(), bytes),
              sites.size());
}

} // namespace leofuzz
