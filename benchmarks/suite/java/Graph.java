/** A random graph under constant rewiring. */
final class Graph implements Workload {
    private static final int VERTICES = 578500, REWIRINGS = 3000000;

    private static final class Vertex {
        Edge[] edges;
        final long id;

        Vertex(long id) {
            this.id = id;
        }
    }

    private record Edge(Vertex target, long weight) {}

    private static Edge randomEdge(Worker w, Vertex[] vertices) {
        return new Edge(w.pick(vertices), w.randomBelow(1000));
    }

    private static void connectAfresh(Worker w, Vertex[] vertices, Vertex vertex) {
        Edge[] edges = new Edge[3 + w.randomBelow(7)];
        for (int i = 0; i < edges.length; i++) edges[i] = randomEdge(w, vertices);
        vertex.edges = edges;
    }

    private static long rewire(Worker w, Vertex[] vertices) {
        Vertex vertex = w.pick(vertices);
        Edge[] edges = vertex.edges;
        int index = w.randomBelow(edges.length);
        Edge edge = edges[index];
        switch (w.randomBelow(4)) {
            case 0 -> edges[index] = randomEdge(w, vertices);
            case 1 -> {
                Edge[] others = edge.target.edges;
                int other = w.randomBelow(others.length);
                edges[index] = others[other];
                others[other] = edge;
            }
            default -> connectAfresh(w, vertices, vertex);
        }
        return edge.weight + edge.target.id;
    }

    @Override
    public long run(Worker w, Params params) {
        Vertex[] vertices = new Vertex[params.liveCount(VERTICES)];
        for (int i = 0; i < vertices.length; i++) {
            vertices[i] = new Vertex(i);
            w.advance(1);
        }
        for (Vertex vertex : vertices) {
            connectAfresh(w, vertices, vertex);
            w.advance(12);
        }
        long checksum = 0;
        for (long left = params.workCount(REWIRINGS); left > 0; left--) {
            checksum = Worker.fold(checksum, rewire(w, vertices));
            w.advance(12);
        }
        return checksum;
    }
}
