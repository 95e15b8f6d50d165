//! The heap walk, the census and the snapshot. Each stops the other threads, and covers the reachable objects.

use super::Collector;
use super::pause::Paused;
use crate::mutator::Mutator;
use crate::object::{Layout, ObjectRef, WORD};
use crate::os::sync::Held;
use crate::report::{Edge, Error, NodeKind, Result, SnapshotWriter};
use crate::trace::{Graph, Hold, Link};
use rustc_hash::FxHashMap;
use std::ffi::CString;
use std::io::{self, BufWriter};
use std::path::Path;

impl Collector {
    /// A pause that moves nothing and is not reported, in which every object is either whole or gone.
    pub(super) fn pause_quietly<'a>(&'a self, thread: &'a Mutator) -> Paused<'a> {
        let world = std::iter::repeat_with(|| self.stop(thread)).flatten().next().expect("the iterator is endless");
        let mut paused = self.begin_pause(thread, world);
        paused.finish_deciding();
        paused
    }

    fn with_graph<R>(&self, thread: &Mutator, body: impl FnOnce(&Graph, &[Link]) -> R) -> R {
        thread.anchored(|| {
            let mut paused = self.pause_quietly(thread);
            let (pause, books) = paused.split();
            let graph = Graph::new(&self.heap, &books.ledger);
            let roots = graph.roots(pause, &self.mortality.lock().held());
            let result = body(&graph, &roots);
            paused.announce_cycle();
            paused.resume();
            result
        })
    }

    pub fn walk(&self, thread: &Mutator, mut visit: impl FnMut(ObjectRef, &Layout, usize)) {
        self.with_graph(thread, |graph, roots| {
            graph.traverse(roots, |_, Link { target, .. }| {
                visit(target, self.heap.layouts.of(target.header()), self.heap.layouts.size_of(target));
                true
            });
        });
    }

    /// Each layout's name, objects and bytes, most bytes first.
    pub fn census(&self, thread: &Mutator) -> Vec<(CString, u64, u64)> {
        let mut rows = FxHashMap::default();
        self.walk(thread, |_, layout, bytes| {
            let row =
                rows.entry(layout.handle).or_insert_with(|| (CString::new(&*layout.name).unwrap_or_default(), 0, 0));
            (row.1, row.2) = (row.1 + 1, row.2 + bytes as u64);
        });
        let mut rows: Vec<_> = rows.into_values().collect();
        rows.sort_by(|left, right| (right.2, &left.0).cmp(&(left.2, &right.0)));
        rows
    }

    pub fn write_snapshot(&self, thread: &Mutator, path: &Path) -> Result<()> {
        let written = std::fs::File::create(path).and_then(|file| {
            self.with_graph(thread, |graph, roots| self.stream_snapshot(graph, roots, BufWriter::new(file)))
        });
        written.map_err(|error| Error::refused(format!("cannot write {path:?}: {error}")))
    }

    fn stream_snapshot(&self, graph: &Graph, roots: &[Link], out: impl io::Write) -> io::Result<()> {
        // DevTools counts distances from what hangs off a root that is not itself synthetic, or off "(GC roots)".
        const SYNTHETIC_NODES: usize = 2;
        let layouts = &self.heap.layouts;
        let mut objects = Vec::new();
        graph.traverse(roots, |_, link| {
            objects.push(link.target);
            true
        });
        objects.sort_unstable();
        let node_of = |object: ObjectRef| objects.binary_search(&object).ok().map(|index| index + SYNTHETIC_NODES);
        let for_each_edge = |object, each: &mut dyn FnMut(Link, usize)| {
            graph.for_each_link(object, |link| node_of(link.target).into_iter().for_each(|node| each(link, node)))
        };
        let edge_count = |object| {
            let mut count = 0;
            for_each_edge(object, &mut |_, _| count += 1);
            count
        };

        // A layout's name is the string at its index.
        let mut strings: Vec<String> =
            [String::new()].into_iter().chain(layouts.all().map(|layout| layout.name.clone())).collect();
        let mut names = FxHashMap::default();
        let mut name =
            |text: String| *names.entry(text).or_insert_with_key(|text| (strings.len(), strings.push(text.clone())).0);
        let edges = 1 + roots.len() + objects.iter().map(|&object| edge_count(object)).sum::<usize>();
        let mut writer = SnapshotWriter::begin(out, objects.len() + SYNTHETIC_NODES, edges)?;
        writer.node(NodeKind::Synthetic, 0, 0, 1)?;
        writer.node(NodeKind::Synthetic, name("(GC roots)".to_owned()), 0, roots.len())?;
        for &object in &objects {
            writer.node(
                NodeKind::Object,
                object.header().layout_index(),
                layouts.size_of(object),
                edge_count(object),
            )?;
        }
        writer.begin_edges()?;
        writer.edge(Edge::Element(1), 1)?;
        for (index, node) in roots.iter().filter_map(|root| node_of(root.target)).enumerate() {
            writer.edge(Edge::Element(index + 1), node)?;
        }
        let mut result = Ok(());
        for &object in &objects {
            let (layout, size) = (layouts.of(object.header()), layouts.size_of(object));
            for_each_edge(object, &mut |link, node| {
                let offset = link.slot - object.address();
                let edge = match link.hold {
                    Hold::Weak => Edge::Weak(name("weak".to_owned())),
                    _ if offset >= size => Edge::Property(name("traced".to_owned())),
                    _ if offset >= layout.fixed_size => {
                        Edge::Element((offset - layout.fixed_size) / layout.element_size.max(WORD))
                    }
                    _ => Edge::Property(name(format!("+{offset}"))),
                };
                if result.is_ok() {
                    result = writer.edge(edge, node);
                }
            });
        }
        result?;
        writer.finish(&strings)
    }
}
