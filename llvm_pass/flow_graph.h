// Where the addresses of functions and virtual tables, called tokens here, can go.
//
// A node stands for values, and holds tokens. Tokens flow along edges, in one direction. What the
// values point to is a region: a set of objects, with a node, its cell, for each field. An edge
// makes one region of those at its two ends, as in Steensgaard's analysis, so regions cost almost
// linear time. In a large program most objects end up in one region, and fields keep them apart.
#ifndef LEOFUZZ_FLOW_GRAPH_H
#define LEOFUZZ_FLOW_GRAPH_H

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/SparseBitVector.h>

#include <deque>
#include <map>
#include <vector>

namespace leofuzz::flow {

using Node = unsigned;
using Tokens = llvm::SparseBitVector<>;

// A field's offset in its struct, and a digest of the layout up to there.
using Field = std::pair<uint64_t, uint64_t>;
// What a plain `*pointer` touches: a variable, an array's element or a struct's first member.
constexpr Field firstField{0, 0};
// In place of a digest: asking for such a cell makes one of all the region's at that offset.
constexpr uint64_t anyLayout = UINT64_MAX;

class FlowGraph {
public:
  Node addNode();
  void addToken(Node node, unsigned token);
  const Tokens &tokensOf(Node node) { return nodes[find(node)].tokens; }

  void flow(Node from, Node to);
  void alias(Node left, Node right); // they point to one region, and keep their own tokens
  void merge(Node left, Node right);

  Node cell(Node pointer, Field field);
  Node anyCellRead(Node pointer);    // every cell of the region flows to it
  Node anyCellWritten(Node pointer); // it flows to every cell of the region

  // Draws all consequences of what was added.
  void settle();
  // The work so far: edges made or followed, and cells joined.
  size_t steps() const { return stepCount; }

private:
  struct NodeData {
    Node parent;
    unsigned region;
    Tokens tokens;
    llvm::SmallVector<Node, 2> successors;
    bool isQueued = false;
  };
  struct RegionData {
    unsigned parent;
    std::map<Field, Node> cells;
  };

  Node find(Node node);
  unsigned findRegion(unsigned region);
  unsigned regionOf(Node node) { return findRegion(nodes[find(node)].region); }
  void joinNodes(Node left, Node right);
  void joinRegions();
  void queue(Node node);
  void connectWildcards(Node pointer);
  void propagate();

  std::vector<NodeData> nodes;
  std::vector<RegionData> regions;
  llvm::DenseSet<std::pair<Node, Node>> edges;
  std::vector<std::pair<unsigned, unsigned>> regionsToJoin;
  std::vector<Node> wildcardPointers;
  std::deque<Node> changed;
  size_t joins = 0, stepCount = 0;
};

} // namespace leofuzz::flow

#endif
