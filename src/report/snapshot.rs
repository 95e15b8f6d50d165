//! Streams a heap graph in V8's `.heapsnapshot` format: all nodes, then all edges in the order of their nodes.

use serde_json::json;
use std::io::{self, Write};

const NODE_FIELDS: [&str; 7] = ["type", "name", "id", "self_size", "edge_count", "trace_node_id", "detachedness"];
const NODE_TYPES: [&str; 15] = [
    "hidden",
    "array",
    "string",
    "object",
    "code",
    "closure",
    "regexp",
    "number",
    "native",
    "synthetic",
    "concatenated string",
    "sliced string",
    "symbol",
    "bigint",
    "object shape",
];
const EDGE_TYPES: [&str; 7] = ["context", "element", "property", "internal", "hidden", "shortcut", "weak"];

/// The discriminants are positions in `NODE_TYPES`.
#[derive(Clone, Copy)]
pub enum NodeKind {
    Object = 3,
    Synthetic = 9,
}

/// How a node holds another. Names are indices into the strings.
#[derive(Clone, Copy)]
pub enum Edge {
    Element(usize),
    Property(usize),
    Weak(usize),
}

pub struct SnapshotWriter<W: Write> {
    out: W,
    nodes: usize,
    edges: usize,
}

impl<W: Write> SnapshotWriter<W> {
    /// The first node must be the root.
    pub fn begin(mut out: W, node_count: usize, edge_count: usize) -> io::Result<Self> {
        let meta = json!({
            "node_fields": NODE_FIELDS,
            "node_types": [NODE_TYPES, "string", "number", "number", "number", "number", "number"],
            "edge_fields": ["type", "name_or_index", "to_node"],
            "edge_types": [EDGE_TYPES, "string_or_number", "node"],
            "trace_function_info_fields": ["function_id", "name", "script_name", "script_id", "line", "column"],
            "trace_node_fields": ["id", "function_info_index", "count", "size", "children"],
            "sample_fields": ["timestamp_us", "last_assigned_id"],
            "location_fields": ["object_index", "script_id", "line", "column"],
        });
        // Readers stream too, and expect the keys in V8's order.
        write!(out, r#"{{"snapshot":{{"meta":{meta},"node_count":{node_count},"edge_count":{edge_count},"#)?;
        write!(out, "\"trace_function_count\":0}},\n\"nodes\":[")?;
        Ok(Self { out, nodes: 0, edges: 0 })
    }

    pub fn node(&mut self, kind: NodeKind, name: usize, bytes: usize, edge_count: usize) -> io::Result<()> {
        let (comma, id) = (if self.nodes == 0 { "" } else { "," }, self.nodes * 2 + 1);
        self.nodes += 1;
        writeln!(self.out, "{comma}{},{name},{id},{bytes},{edge_count},0,0", kind as u8)
    }

    pub fn begin_edges(&mut self) -> io::Result<()> {
        write!(self.out, "],\n\"edges\":[")
    }

    pub fn edge(&mut self, edge: Edge, to_node: usize) -> io::Result<()> {
        let (kind, name) = match edge {
            Edge::Element(index) => (1, index),
            Edge::Property(name) => (2, name),
            Edge::Weak(name) => (6, name),
        };
        let comma = if self.edges == 0 { "" } else { "," };
        self.edges += 1;
        writeln!(self.out, "{comma}{kind},{name},{}", to_node * NODE_FIELDS.len())
    }

    pub fn finish(mut self, strings: &[String]) -> io::Result<()> {
        write!(
            self.out,
            "],\n\"trace_function_infos\":[],\n\"trace_tree\":[],\n\"samples\":[],\n\"locations\":[],\n\"strings\":"
        )?;
        serde_json::to_writer(&mut self.out, strings)?;
        writeln!(self.out, "}}")?;
        self.out.flush()
    }
}
