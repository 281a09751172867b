#include "outside.h"

#include <llvm/ADT/StringMap.h>

#include <dlfcn.h>

using namespace llvm;

namespace leofuzz::flow {

static bool startsWithAny(StringRef name, std::initializer_list<StringRef> prefixes) {
  return any_of(prefixes,
                [&](StringRef prefix) { return name.substr(0, prefix.size()) == prefix; });
}

static constexpr uint32_t argument(unsigned position) { return 1U << position; }

// The functions of the C and C++ libraries that differ from the rest of their library.
static StringMap<Outside> specialFunctions() {
  const Conduct plain = Conduct::Plain, keeps = Conduct::Keeps;
  const std::pair<Outside, StringRef> rows[] = {
      {{plain, 0},
       "__dso_handle __dynamic_cast __cxa_pure_virtual __cxa_deleted_virtual "
       "__cxa_free_exception __stack_chk_fail_local LLVMFuzzerMutate leofuzz_plugin_dladdr"},
      {{plain, argument(0)}, "atexit at_quick_exit on_exit __cxa_atexit __cxa_thread_atexit clone"},
      {{plain, argument(1)}, "signal __sysv_signal sysv_signal bsd_signal sigset ssignal"},
      {{plain, argument(0) | argument(1) | argument(2)}, "pthread_atfork"},
      {{plain, argument(1) | argument(2)}, "register_printf_specifier register_printf_function"},
      {{plain, argument(3) | argument(4)}, "_obstack_begin _obstack_begin_1"},
      {{plain, argument(0), false}, "dl_iterate_phdr"},
      {{plain, argument(1), false}, "pthread_once call_once ftw ftw64 nftw nftw64"},
      {{plain, argument(2), false}, "glob glob64"},
      {{plain, argument(3), false}, "qsort qsort_r"},
      {{plain, argument(4), false}, "bsearch lfind lsearch"},
      {{plain, argument(2) | argument(3), false}, "scandir scandir64"},
      {{plain, argument(3) | argument(4), false}, "scandirat scandirat64"},
      {{keeps, 0},
       "pthread_setspecific pthread_getspecific pthread_join pthread_exit tss_set "
       "tss_get hsearch hsearch_r insque remque epoll_ctl epoll_wait epoll_pwait "
       "__cxa_allocate_exception __cxa_begin_catch __cxa_get_exception_ptr"},
      {{keeps, argument(1)}, "pthread_key_create tss_create thrd_create"},
      {{keeps, argument(2)}, "pthread_create fts_open"},
      {{keeps, argument(1), false}, "twalk twalk_r tdestroy"},
      {{keeps, argument(2), false}, "tsearch tfind tdelete"},
      {{Conduct::CxxLibrary, argument(2)}, "__cxa_throw __cxa_init_primary_exception"},
      {{Conduct::Copies}, "memcpy memmove mempcpy bcopy __memcpy_chk __memmove_chk __mempcpy_chk"},
      {{Conduct::Opens}, "dlopen dlmopen"},
      {{Conduct::LooksUp}, "dlsym dlvsym"},
      {{Conduct::Unknown},
       "argp_parse fopencookie makecontext timer_create mq_notify aio_read "
       "aio_write lio_listio"},
  };
  StringMap<Outside> table;
  for (const auto &[outside, names] : rows)
    for (auto words = names.split(' '); !words.first.empty(); words = words.second.split(' '))
      table[words.first] = outside;
  return table;
}

static bool isInLibrary(const char *library, StringRef name) {
  void *handle = dlopen(library, RTLD_LAZY); // a look-up also searches the libraries that it needs
  return handle && dlsym(handle, name.str().c_str());
}

Outside outsideOf(const GlobalValue &symbol) {
  static const StringMap<Outside> special = specialFunctions();
  const StringRef name = GlobalValue::dropLLVMManglingEscape(symbol.getName());
  if (const auto known = special.find(name); known != special.end())
    return known->second;
  if (startsWithAny(name, {"__ubsan_", "__asan_", "__lsan_", "__msan_", "__tsan_", "__sanitizer_",
                           "leofuzz_condition_"}))
    return {Conduct::Inert};
  if (startsWithAny(name, {"_Znw", "_Zna", "_Zdl", "_Zda", "_ZNSaI", "_ZNSt8ios_base4Init",
                           "_ZNSt7__cxx1112basic_string", "_ZNKSt7__cxx1112basic_string",
                           "__cxa_guard_", "__start_", "__stop_"}) ||
      (startsWithAny(name, {"_ZSt"}) && name.contains("__throw_")) ||
      isInLibrary("libm.so.6", name))
    return {Conduct::Plain};
  if (startsWithAny(name, {"_ZSt18_Rb_tree", "_ZSt28_Rb_tree", "_ZSt29_Rb_tree",
                           "_ZNSt8__detail15_List_node_base", "__atomic_"}))
    return {Conduct::Keeps};
  if (startsWithAny(name, {"_ZSt", "_ZNS", "_ZNKS", "__cxa_", "_Unwind_"}) ||
      isInLibrary("libstdc++.so.6", name))
    return {Conduct::CxxLibrary, name.contains("PF") ? anyArgument : 0}; // takes a function
  return {Conduct::Unknown};
}

bool extendsLibraryClass(const Constant &typeInfo) {
  const auto *global = dyn_cast<GlobalVariable>(typeInfo.stripPointerCasts());
  if (!global || global->isDeclarationForLinker()) // with -fno-rtti there is no telling
    return true;
  return any_of(global->getInitializer()->operands(), [](const Use &part) {
    const auto *base = dyn_cast<GlobalVariable>(part->stripPointerCasts());
    return base && startsWithAny(base->getName(), {"_ZTI"}) && extendsLibraryClass(*base);
  });
}

bool isEntryPoint(const Function &function) {
  static const StringRef names[] = {"main", "malloc", "calloc", "realloc", "free"};
  const StringRef name = function.getName();
  return !function.isDiscardableIfUnused() &&
         (is_contained(names, name) ||
          startsWithAny(name, {"LLVMFuzzer", "__wrap_", "_Znw", "_Zna", "_Zdl", "_Zda"}));
}

} // namespace leofuzz::flow
