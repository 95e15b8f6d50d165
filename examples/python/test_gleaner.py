"""Drives a heap from Python. libgleaner.so.0 must be on the loader's path."""

import ctypes
import unittest
from concurrent.futures import ThreadPoolExecutor

from gleaner import (
    HEADER_BYTES,
    Cause,
    Finalizer,
    GleanerError,
    Heap,
    Stat,
    Thread,
    library,
    require,
    slot,
)

# A node of a list: the header, then these two references.
TEXT, NEXT, NODE_BYTES = 8, 16, 24


class DefaultMode(unittest.TestCase):
    options = ""

    def setUp(self) -> None:
        self.heap = Heap(f"verify=on,max-heap=16m,{self.options}")
        self.addCleanup(self.heap.destroy)
        self.thread = Thread(self.heap)
        self.node = self.heap.layout("node", NODE_BYTES, refs=(TEXT, NEXT))
        self.bytes = self.heap.layout("bytes", HEADER_BYTES, element_size=1)

    def write_text(self, thread: Thread, to: int, text: bytes) -> int:
        with thread.critical(thread.allocate(to, self.bytes, len(text))) as address:
            ctypes.memmove(address + HEADER_BYTES, text, len(text))
        return to

    def make_list(self, thread: Thread, texts: list[bytes]) -> int:
        """Returns a handle on a node whose NEXT starts the list."""
        head, node, scratch = (thread.handle() for _ in range(3))
        thread.allocate(head, self.node)
        for text in reversed(texts):
            thread.allocate(node, self.node)
            thread.store(node, TEXT, self.write_text(thread, scratch, text))
            thread.store(node, NEXT, thread.load(head, NEXT, scratch))
            thread.store(head, NEXT, node)
        thread.release(node)
        thread.release(scratch)
        return head

    def read_list(self, thread: Thread, head: int) -> list[bytes]:
        node, text = thread.load(head, NEXT, thread.handle()), thread.handle()
        texts = []
        while self.address_of(thread, node):
            with thread.critical(thread.load(node, TEXT, text)) as address:
                length = library.gc_array_length_call(address)
                texts.append(ctypes.string_at(address + HEADER_BYTES, length))
            thread.load(node, NEXT, node)
        thread.release(node)
        thread.release(text)
        return texts

    def address_of(self, thread: Thread, handle: int) -> int:
        with thread.running():
            return slot(handle).value

    def test_a_list_survives_moves(self) -> None:
        texts = [b"text %d" % i * (i % 50) for i in range(500)]
        head = self.make_list(self.thread, texts)
        before = self.address_of(self.thread, head)
        self.thread.collect(Cause.YOUNG)
        self.assertNotEqual(self.address_of(self.thread, head), before)
        self.thread.collect()
        self.assertEqual(self.read_list(self.thread, head), texts)

    def test_threads_share_a_heap(self) -> None:
        def work(number: int) -> None:
            thread = Thread(self.heap)
            try:
                texts = [b"%d:%d" % (number, i) * 400 for i in range(150)]
                for _ in range(3):
                    head = self.make_list(thread, texts)
                    thread.collect(Cause.START_MARKING)
                    self.assertEqual(self.read_list(thread, head), texts)
                    thread.release(head)
            finally:
                thread.detach()

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
        self.assertGreater(self.heap.stat(Stat.COPIED_BYTES), 0)

    def test_the_identity_hash_survives_a_move(self) -> None:
        handle = self.thread.allocate(self.thread.handle(), self.node)

        def address_and_hash() -> tuple[int, int]:
            with self.thread.running():
                address = slot(handle).value
                return address, require(library.gc_identity_hash(self.thread.pointer, address))

        old_address, old_hash = address_and_hash()
        self.thread.collect(Cause.YOUNG)
        new_address, new_hash = address_and_hash()
        self.assertNotEqual(new_address, old_address)
        self.assertEqual(new_hash, old_hash)

    def test_death_clears_weak_references_and_queues_finalizers(self) -> None:
        thread, finalized = self.thread, []
        finalizer = Finalizer(
            lambda _thread, address, _data: finalized.append(
                ctypes.string_at(address + HEADER_BYTES, 4)
            )
        )
        target, weak = self.write_text(thread, thread.handle(), b"last"), thread.handle()
        with thread.running():
            library.gc_finalizer_add(thread.pointer, slot(target).value, finalizer, None)
            slot(weak).value = require(library.gc_weak_create(thread.pointer, slot(target)))

        def weak_target_after_collection() -> int:
            thread.collect()
            with thread.running():
                library.gc_finalizers_run(thread.pointer, False)
                return int(library.gc_weak_get(thread.pointer, slot(weak).value, None))

        self.assertEqual(weak_target_after_collection(), self.address_of(thread, target))
        self.assertEqual(finalized, [])
        thread.release(target)
        self.assertEqual(weak_target_after_collection(), 0)
        self.assertEqual(finalized, [b"last"])

    def test_failures_raise_and_leave_the_heap_usable(self) -> None:
        head = self.make_list(self.thread, [b"kept"])
        with self.assertRaises(GleanerError):
            self.thread.allocate(head, self.bytes, 32 << 20)
        with self.assertRaisesRegex(GleanerError, "plenty"):
            Heap("max-heap=plenty")
        self.assertEqual(self.read_list(self.thread, head), [b"kept"])


class ConcurrentMode(DefaultMode):
    options = "mode=concurrent,heuristics=aggressive"


if __name__ == "__main__":
    unittest.main()
