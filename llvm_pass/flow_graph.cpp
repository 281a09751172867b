#include "flow_graph.h"

#include <llvm/ADT/STLExtras.h>

using namespace llvm;

namespace leofuzz::flow {

// Wildcards are kept among a region's cells, so that they are joined with it.
constexpr uint64_t anyOffset = UINT64_MAX;
constexpr Field anyRead{anyOffset, 0}, anyWritten{anyOffset, 1};

template <typename Entries> static unsigned rootIn(Entries &entries, unsigned index) {
  while (entries[index].parent != index)
    index = entries[index].parent = entries[entries[index].parent].parent;
  return index;
}

Node FlowGraph::find(Node node) { return rootIn(nodes, node); }
unsigned FlowGraph::findRegion(unsigned region) { return rootIn(regions, region); }

Node FlowGraph::addNode() {
  const Node node = nodes.size();
  nodes.push_back({node, node, {}, {}});
  regions.push_back({node, {}});
  return node;
}

void FlowGraph::queue(Node node) {
  if (!nodes[node].tokens.empty() && !std::exchange(nodes[node].isQueued, true))
    changed.push_back(node);
}

void FlowGraph::addToken(Node node, unsigned token) {
  if (nodes[find(node)].tokens.test_and_set(token))
    queue(find(node));
}

void FlowGraph::flow(Node from, Node to) {
  ++stepCount;
  from = find(from), to = find(to);
  if (from == to || !edges.insert({from, to}).second)
    return;
  nodes[from].successors.push_back(to);
  queue(from);
  alias(from, to);
}

void FlowGraph::alias(Node left, Node right) {
  regionsToJoin.emplace_back(regionOf(left), regionOf(right));
  joinRegions();
}

void FlowGraph::merge(Node left, Node right) {
  joinNodes(left, right);
  joinRegions();
}

void FlowGraph::joinNodes(Node left, Node right) {
  ++stepCount;
  left = find(left), right = find(right);
  if (left == right)
    return;
  if (nodes[left].successors.size() < nodes[right].successors.size())
    std::swap(left, right);
  NodeData &kept = nodes[left], &gone = nodes[right];
  gone.parent = left;
  kept.tokens |= gone.tokens;
  kept.successors.append(gone.successors);
  regionsToJoin.emplace_back(kept.region, gone.region);
  queue(left);
}

void FlowGraph::joinRegions() {
  while (!regionsToJoin.empty()) {
    unsigned kept = findRegion(regionsToJoin.back().first);
    unsigned gone = findRegion(regionsToJoin.back().second);
    regionsToJoin.pop_back();
    if (kept == gone)
      continue;
    if (regions[kept].cells.size() < regions[gone].cells.size())
      std::swap(kept, gone);
    regions[gone].parent = kept;
    ++joins;
    for (const auto &[field, node] : std::exchange(regions[gone].cells, {}))
      joinNodes(regions[kept].cells.try_emplace(field, node).first->second, node);
  }
}

Node FlowGraph::cell(Node pointer, Field field) {
  const unsigned region = regionOf(pointer);
  const auto known = regions[region].cells.find(field);
  if (known != regions[region].cells.end())
    return known->second;
  const Node node = addNode();
  regions[region].cells.emplace(field, node);
  if (field.first == anyOffset || field.second == anyLayout)
    wildcardPointers.push_back(pointer);
  return node;
}

Node FlowGraph::anyCellRead(Node pointer) { return cell(pointer, anyRead); }
Node FlowGraph::anyCellWritten(Node pointer) { return cell(pointer, anyWritten); }

void FlowGraph::connectWildcards(Node pointer) {
  const std::map<Field, Node> cells = regions[regionOf(pointer)].cells; // joins change the original
  for (const auto &[field, node] : cells) {
    if (const auto all = cells.find({field.first, anyLayout}); all != cells.end())
      merge(all->second, node);
    if (const auto read = cells.find(anyRead); read != cells.end())
      flow(node, read->second);
    if (const auto written = cells.find(anyWritten); written != cells.end())
      flow(written->second, node);
  }
}

void FlowGraph::propagate() {
  for (; !changed.empty(); changed.pop_front()) {
    NodeData &source = nodes[changed.front()];
    source.isQueued = false;
    if (source.parent != changed.front())
      continue;
    stepCount += source.successors.size();
    for (const Node successor : source.successors)
      if (const bool grew = nodes[find(successor)].tokens |= source.tokens; grew)
        queue(find(successor));
  }
}

void FlowGraph::settle() {
  size_t joinsBefore = 0;
  do {
    joinsBefore = joins;
    DenseSet<unsigned> seen;
    erase_if(wildcardPointers,
             [&](Node pointer) { return !seen.insert(regionOf(pointer)).second; });
    for (const Node pointer : wildcardPointers)
      connectWildcards(pointer);
  } while (joins != joinsBefore);
  propagate();
}

} // namespace leofuzz::flow
