import { expect, it } from "vitest";
import { risksBetween } from "../../src/apps/registry/releases/risks.ts";
import { APP, appVersion } from "../../src/testing/fixtures.ts";

const app = (description, fields = {}) => appVersion(APP, "1.0.0", fields, description);
const param = (key, more = {}) => ({ key, type: "string", ...more });
const section = (...children) => param("layout", { type: "section", children });
const group = (...children) => param("g", { type: "group", children });
const list = (...fields) => param("l", { type: "array", item: { type: "object", fields } });
const required = { required: true };

it.each([
  ["a removed param", [param("a")], [], ['param-removed action "do": param "a" is removed']],
  [
    "another type",
    [param("a")],
    [param("a", { type: "number" })],
    ['param-retyped action "do": param "a" was "string", and is now "number"'],
  ],
  ["a repeat", [param("a")], [param("a", { repeat: true })], [expect.stringMatching(/^param-retyped/)]],
  [
    "a new required param",
    [],
    [param("a", required)],
    [expect.stringMatching(/^param-required .* is new and required/)],
  ],
  [
    "a newly required param",
    [param("a")],
    [param("a", required)],
    [expect.stringMatching(/^param-required .* is now required/)],
  ],
  [
    "a lost default",
    [param("a", { ...required, default: "" })],
    [param("a", required)],
    [expect.stringMatching(/^param-required/)],
  ],
  [
    "a default, or no need",
    [param("b", required)],
    [param("a", { ...required, default: 0 }), param("b"), param("c")],
    [],
  ],
  ["a move into a section", [param("a", required)], [section(param("a", required))], []],
  [
    "a param of a section",
    [section(param("a"))],
    [section()],
    [expect.stringMatching(/^param-removed .*"a"/)],
  ],
  ["a param of a group", [group(param("a"))], [group()], [expect.stringMatching(/^param-removed .*"g.a"/)]],
  [
    "a field of an item",
    [list()],
    [list(param("a", required))],
    [expect.stringMatching(/^param-required .*"l.a"/)],
  ],
  ["a new list that may stay empty", [], [list(param("a", required))], []],
  ["params that are not objects", [5, null], "none", []],
])("%s", (_name, from, to, expected) => {
  const [before, after] = [from, to].map((params) => app({ actions: [{ key: "do", params }] }));
  expect(risksBetween(before, after).map(({ kind, message }) => `${kind} ${message}`)).toEqual(expected);
});

it("removed actions, triggers and auth methods, and their params", () => {
  const before = app({
    actions: [{ key: "a" }],
    triggers: [{ key: "t" }],
    auth: [{ key: "gone" }, { key: "kept", fields: [param("f")] }],
  });
  const kinds = risksBetween(before, app({ actions: [], auth: [{ key: "kept" }] })).map(({ kind }) => kind);
  expect(kinds).toEqual(["action-removed", "trigger-removed", "auth-removed", "param-removed"]);
});

it("a host is added unless the old list covered it, wherever it is declared", () => {
  const before = app({}, { network: { allow: ["*.a.test", "b.test"] } });
  const auth = [{ key: "o", oauth2: { tokenUrl: "https://login.test/token" } }];
  const health = [{ key: "h", kind: "service", network: { allow: ["status.test"] } }];
  const after = app({ auth, health }, { network: { allow: ["x.y.a.test", "a.test", "B.TEST", "*"] } });
  expect(risksBetween(before, after).map(({ message }) => message.replace("it may now reach ", ""))).toEqual([
    '"a.test"',
    "any host",
    '"login.test"',
    '"status.test"',
  ]);
  expect(risksBetween(after, before).filter(({ kind }) => kind === "host-added")).toEqual([]);
});
