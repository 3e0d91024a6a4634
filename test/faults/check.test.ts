import { expect, it } from "vitest";
import { check, GUARANTEES } from "./check.ts";

const call = (start, fields) => ({ name: "", store: "a", start, end: start + 5, outcome: "ok", ...fields });
const write = (start, value, fields?) => call(start, { writes: { key: value }, ...fields });
const read = (start, value, fields?) =>
  call(start, { store: "b", saw: { key: value }, boundMs: 100, ...fields });
const rewind = (start, kind, dumpedAt?) => ({
  kind,
  start,
  end: start + 5,
  dump: { start: dumpedAt, end: dumpedAt + 1 },
});
const UNKNOWN = { outcome: "unknown" };
const OLD_THEN_NEW = [write(0, "old"), write(200, "new")];

// Each gives a sound history for `false`, and for `true` the same with one thing wrong.
const CASES = {
  atomic: {
    "half a changeset": (bad) => [call(0, { parts: [["new", bad ? "old" : "new"]] })],
    "a page with part of a release": (bad) => [
      call(0, {
        parts: [
          ["1.2.0", "1.2.0", bad ? "1.1.0" : "1.2.0"],
          [3, 3, 3],
        ],
      }),
    ],
    "a count from the other side of a release": (bad) => [call(0, { parts: [[3, 3, bad ? 4 : 3]] })],
    "a write that a full server refused": (bad) => [
      write(0, "new", { outcome: bad ? "full" : "unknown" }),
      read(10, "new"),
    ],
  },
  once: {
    "a repeat that finds its first run": (bad) => [write(0, "new", { foundItself: bad })],
    "a commit that landed and reported a conflict": (bad) => [
      write(0, "new", { outcome: bad ? "refused" : "ok" }),
      read(10, "new"),
    ],
    "a removal that reports what its first run left": (bad) => [
      write(0, bad ? "old" : null),
      write(10, null, { store: "b", outcome: "refused", saw: { key: null } }),
    ],
  },
  "read your writes": {
    "a writer that reads the old value": (bad) => [
      ...OLD_THEN_NEW,
      read(210, "old", { store: bad ? "a" : "b" }),
    ],
  },
  "bounded staleness": {
    "an old value past the bound": (bad) => [...OLD_THEN_NEW, read(bad ? 306 : 304, "old")],
    "an old value in a fresh read": (bad) => [...OLD_THEN_NEW, read(206, "old", { boundMs: bad ? 0 : 100 })],
    "an outage that looks like an unknown app": (bad) => [write(0, "old"), read(500, bad ? null : "old")],
    "a failed write that lands later": (bad) => [
      write(0, "late", { ...UNKNOWN, end: bad ? 5 : 202 }),
      write(200, "new"),
      read(500, "late"),
    ],
    "an acknowledged write lost in a failover": (bad) => [
      write(0, "old"),
      write(200, "new", bad ? {} : UNKNOWN),
      rewind(201, "failover"),
      read(500, "old"),
    ],
    "a mirror that outlives a flush": (bad) => [
      write(0, "old"),
      rewind(200, "flush"),
      read(500, bad ? "old" : null),
    ],
    "a mirror that outlives a restore": (bad) => [
      ...OLD_THEN_NEW,
      rewind(400, "restore", 100),
      read(600, bad ? "new" : "old"),
    ],
  },
  monotonic: {
    "a store that goes back within the bound": (bad) => [
      ...OLD_THEN_NEW,
      read(210, "new"),
      read(220, "old", { store: bad ? "b" : "c" }),
    ],
    "a store that goes back with no failover": (bad) => [
      write(0, "old"),
      write(200, "new", UNKNOWN),
      read(210, "new"),
      rewind(bad ? 900 : 300, "failover"),
      read(500, "old"),
    ],
  },
  "stable paging": {
    "an app that comes twice": (bad) => [call(0, { visits: { key: bad ? 2 : 1 } })],
    "an app that is skipped": (bad) => [
      write(0, "old"),
      write(200, bad ? "new" : null),
      read(190, null, { end: 220, visits: { key: 0 } }),
    ],
  },
  isolated: {
    "another tenant's app": (bad) => [call(0, { caller: "acme", revealed: [bad ? "globex" : "acme"] })],
  },
  immutable: {
    "changed content": (bad) => [
      write(0, "old", { contents: { old: "1" } }),
      read(10, "old", { contents: { old: bad ? "2" : "1" } }),
    ],
    "a value that nobody wrote": (bad) => [write(0, "old"), read(10, bad ? "other" : "old")],
  },
  "clean failure": {
    "a read that a full server refused": (bad) => [call(0, { outcome: "full", ...(!bad && { writes: {} }) })],
    "an error that no fault excuses": (bad) => [call(0, { outcome: bad ? "failed" : "unknown" })],
  },
};

function brokenBy(events) {
  const history = {
    operations: events.filter(({ kind }) => !kind),
    rewinds: events.filter(({ kind }) => kind),
  };
  return check(history).map(({ guarantee }) => guarantee);
}

for (const guarantee of [...GUARANTEES, "clean failure"]) {
  for (const [name, history] of Object.entries(CASES[guarantee])) {
    it(`${guarantee}: the checker rejects ${name}`, () => {
      expect(brokenBy(history(true))).toEqual([guarantee]);
      expect(brokenBy(history(false))).toEqual([]);
    });
  }
}
