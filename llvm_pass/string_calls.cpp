#include "string_calls.h"

#include <llvm/Demangle/Demangle.h>
#include <llvm/Support/Regex.h>

#include <cstdlib>

using namespace llvm;

namespace leofuzz {
namespace {

struct Signature {
  std::string scope, name;
  std::vector<std::string> parameters;
};

// The items of a list that starts after the first bracket of the text.
std::vector<std::string> listedTypes(StringRef text) {
  std::vector<std::string> types(1);
  int depth = 0;
  for (const char letter : text.substr(text.find_first_of("(<")).substr(1)) {
    depth += (letter == '<' || letter == '(') - (letter == '>' || letter == ')');
    if (depth < 0)
      break;
    if (depth == 0 && letter == ',')
      types.emplace_back();
    else if (letter != ' ' || !types.back().empty())
      types.back() += letter;
  }
  return types;
}

std::optional<Signature> signatureInStd(const Function &function) {
  ItaniumPartialDemangler demangler;
  const std::string symbol = function.getName().str();
  if (!hasPrefix(function, {"_ZSt", "_ZNSt", "_ZNKSt"}) ||
      demangler.partialDemangle(symbol.c_str()) || !demangler.isFunction())
    return {};
  auto take = [](char *text) {
    std::string copy = text ? text : "";
    std::free(text);
    return copy;
  };
  return Signature{take(demangler.getFunctionDeclContextName(nullptr, nullptr)),
                   take(demangler.getFunctionBaseName(nullptr, nullptr)),
                   listedTypes(take(demangler.getFunctionParameters(nullptr, nullptr)))};
}

// Empty unless the type is a string or a view, or a reference to one. libc++ is in std::__1.
StringRef readerOf(StringRef type) {
  static const std::pair<Regex, StringRef> readers[] = {
      {Regex("^std::__cxx11::basic_string<char, [^,]*, std::allocator<char> ?>( const)?&*$"),
       "libstdcxx_string"},
      {Regex("^std::__1::basic_string<char, [^,]*, std::__1::allocator<char> ?>( const)?&*$"),
       "libcxx_string"},
      {Regex("^std::basic_string_view<char, [^,]*>( const)?&*$"), "libstdcxx_view"},
      {Regex("^std::__1::basic_string_view<char, [^,]*>( const)?&*$"), "libcxx_view"},
      {Regex(R"(^char( const)?(\*| \(&\) \[[0-9]*\])$)"), "c_string"},
  };
  for (const auto &[pattern, reader] : readers)
    if (pattern.match(type))
      return reader;
  return "";
}

// It may be wrapped in a type_identity, and takes two arguments.
bool isViewByValue(StringRef type) {
  static const Regex view("^(std::[_a-z0-9:]*(identity|common_type)<)?"
                          "std::(__1::)?basic_string_view<char, [^,]*>(::type)?$");
  return view.match(type);
}

// An object of another size has a comparator, hash or allocator with state, and so another layout.
StringRef walkerOf(StringRef type, const Function &method) {
  static const std::tuple<Regex, uint64_t, StringRef> walkers[] = {
      {Regex("^std::(multi)?(map|set)<"), 48, "libstdcxx_tree"},
      {Regex("^std::__1::(multi)?(map|set)<"), 24, "libcxx_tree"},
      {Regex("^std::unordered_(multi)?(map|set)<"), 56, "libstdcxx_table"},
      {Regex("^std::__1::unordered_(multi)?(map|set)<"), 40, "libcxx_table"},
  };
  const uint64_t size = std::max(method.getParamDereferenceableBytes(0),
                                 method.getParamDereferenceableOrNullBytes(0));
  for (const auto &[pattern, usualSize, walker] : walkers)
    if (size == usualSize && pattern.match(type))
      return walker;
  return "";
}

// Takes a function's parameters in their order, each only if its arguments have the right types.
class ParameterReader {
public:
  ParameterReader(const Function &callee, ArrayRef<std::string> types, bool isMethod)
      : function(callee), parameters(types), argument(isMethod) {}

  std::optional<unsigned> number() {
    if (parameters.empty() || parameters.front() != "unsigned long" || !isSize(argument))
      return {};
    return take(1);
  }

  std::optional<StringOperand> string() {
    const StringRef type = parameters.empty() ? StringRef() : parameters.front();
    if (isViewByValue(type)) {
      const unsigned first = take(2), address = first + isSize(first),
                     size = first + !isSize(first);
      if (isAddress(address) && isSize(size))
        return StringOperand{"bytes", address, size};
    } else if (const StringRef reader = readerOf(type); !reader.empty() && isAddress(argument)) {
      return StringOperand{reader, take(1), {}};
    }
    return {};
  }

  bool isAddress(unsigned index) const {
    return index < function.arg_size() && function.getArg(index)->getType()->isPointerTy() &&
           !function.getArg(index)->hasStructRetAttr();
  }

private:
  bool isSize(unsigned index) const {
    return index < function.arg_size() && function.getArg(index)->getType()->isIntegerTy(64);
  }

  unsigned take(unsigned argumentCount) {
    parameters = parameters.drop_front();
    return std::exchange(argument, argument + argumentCount);
  }

  const Function &function;
  ArrayRef<std::string> parameters;
  unsigned argument;
};

bool isOneOf(StringRef name, std::initializer_list<StringRef> names) {
  return is_contained(names, name);
}

// operator==(left, right)
std::optional<StringComparison> asOperator(ParameterReader parameters) {
  const auto left = parameters.string();
  const auto right = left ? parameters.string() : left;
  if (!left || !right || (left->reader == "c_string" && right->reader == "c_string"))
    return {};
  return StringComparison{*left, *right, {}, {}, ""};
}

// compare([start, count,] right [, size]) and find(right [, start [, size]])
std::optional<StringComparison> asMethod(ParameterReader parameters, StringRef name,
                                         StringRef reader) {
  auto start = parameters.number();
  const auto count = parameters.number();
  auto right = parameters.string();
  if (!right)
    return {};
  if (name == "find")
    start = parameters.number();
  else if (name == "rfind")
    parameters.number();
  if (const auto size = parameters.number(); size && right->reader == "c_string")
    right = StringOperand{"bytes", right->address, size};
  return StringComparison{{reader, 0, {}}, *right, start, count, ""};
}

// find(key)
std::optional<StringComparison> asLookUp(ParameterReader parameters, StringRef container,
                                         const Function &method) {
  const StringRef walker = walkerOf(container, method);
  const StringRef reader = readerOf(listedTypes(container).front());
  const auto key = parameters.string();
  if (walker.empty() || reader.empty() || reader == "c_string" || !key)
    return {};
  return StringComparison{{reader, 0, {}}, *key, {}, {}, walker};
}

} // namespace

std::optional<StringComparison> stringComparisonOf(const Function &function) {
  const auto signature = signatureInStd(function);
  if (!signature)
    return {};
  const auto &[scope, name, types] = *signature;
  const bool isMethod = !isOneOf(scope, {"std", "std::__1"});
  const ParameterReader parameters(function, types, isMethod);
  if (!isMethod && isOneOf(name, {"operator==", "operator!=", "operator<", "operator>",
                                  "operator<=", "operator>=", "operator<=>"}))
    return asOperator(parameters);
  if (!isMethod || !parameters.isAddress(0))
    return {};
  if (isOneOf(name, {"compare", "find", "rfind", "starts_with", "ends_with", "contains"}))
    if (const StringRef reader = readerOf(scope); !reader.empty())
      return asMethod(parameters, name, reader);
  if (isOneOf(name, {"find", "count", "contains", "at", "operator[]", "equal_range"}))
    return asLookUp(parameters, scope, function);
  return {};
}

} // namespace leofuzz
