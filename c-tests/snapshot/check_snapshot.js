// Reads the snapshot of host.c with memlab, and checks retainers and dominators by layout name.
"use strict";
const assert = require("node:assert/strict");
const { getFullHeapFromFile } = require("@memlab/heap-analysis");
const { hostileName, readJson } = require("./read_json.js");

const LEAF_COUNT = 1000;
const NODE_BYTES = 32;

function checkCounts({ snapshot, nodes, edges }) {
  assert.equal(nodes.length, snapshot.node_count * snapshot.meta.node_fields.length);
  assert.equal(edges.length, snapshot.edge_count * snapshot.meta.edge_fields.length);
}

function checkGraph(heap) {
  const byName = new Map();
  const ids = new Set();
  heap.nodes.forEach((node) => {
    byName.set(node.name, [...(byName.get(node.name) ?? []), node]);
    ids.add(node.id);
  });
  assert.equal(ids.size, heap.nodes.length, "ids are unique");
  const only = (name) => {
    assert.equal(byName.get(name)?.length, 1, `one object is named ${JSON.stringify(name)}`);
    return byName.get(name)[0];
  };
  const retainers = (node) =>
    node.referrers.filter((edge) => edge.type !== "weak").map((edge) => edge.fromNode.name).sort();

  const leaves = byName.get("Leaf");
  assert.equal(leaves.length, LEAF_COUNT);
  for (const leaf of leaves) {
    assert.equal(leaf.type, "object", "DevTools groups only objects by name");
    assert.equal(leaf.self_size, NODE_BYTES);
    assert.deepEqual(retainers(leaf), ["Refs"]);
    assert.equal(leaf.dominatorNode.name, "Refs", "a weak reference does not retain");
  }
  assert.equal(only("Refs").dominatorNode.name, "Owner");
  assert.equal(only("Owner").retainedSize, NODE_BYTES + 8 + LEAF_COUNT * (8 + NODE_BYTES));
  assert.deepEqual(retainers(only("Shared")), ["Owner", "Table"]);
  assert.equal(only("Shared").dominatorNode.name, "Registry");
  assert.deepEqual(retainers(only(hostileName)), ["Table"]);
  assert.deepEqual(retainers(only("Captured")), ["Upvalue"]);
  assert.ok(only("Registry").pathEdge, "a path leads from the root");
  assert.ok(!byName.has("Garbage") && !byName.has("Node"), "dead objects are left out");
}

const path = process.argv[2];
checkCounts(readJson(path));
getFullHeapFromFile(path).then(checkGraph);
