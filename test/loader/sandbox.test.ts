import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { appFiles, load, refusal } from "./folders.ts";

// The workers start after this, so they show that the host's zone does not reach an app.
process.env.TZ = "Asia/Kathmandu";

const describing = (expression) =>
  appFiles(`export default { actions: [{ key: "a", value: ${expression} }] };`);
const evaluate = async (expression) =>
  (await load(describing(expression))).app.actions.get("a").definition.value;

describe("a description equals V8's, in en-US and UTC", () => {
  const expressions = [
    "(10000).toLocaleString()",
    "(1234.5).toLocaleString('de-DE', { style: 'currency', currency: 'EUR' })",
    "[(10n ** 20n).toLocaleString(), (-0).toLocaleString(), NaN.toLocaleString('xx')]",
    "[[1000, null, 2000.5].toLocaleString('de'), new Uint16Array([1000]).toLocaleString()]",
    "['b', 'Ä', 'a', 'Z'].sort((a, b) => a.localeCompare(b))",
    "['a10', 'a9'].sort(new Intl.Collator('en', { numeric: true }).compare)",
    "['I'.toLocaleLowerCase('tr'), 'ß'.toLocaleUpperCase()]",
    "[new Intl.ListFormat().format(new Set('abc')), new Intl.PluralRules().select(1)]",
    "[Intl.DateTimeFormat().format(new Date(0)), Intl.DateTimeFormat().resolvedOptions().timeZone]",
    "[new Date(0).toLocaleString(), new Date(0).toLocaleDateString('de'), new Date(0).toLocaleTimeString()]",
    "[new Date(2020, 1, 3, 4), String(new Date(0)), new Date(0).toDateString(), String(new Date(NaN))]",
    "[new Date(0).getHours(), new Date(0).getTimezoneOffset(), new Date(0).setHours(3), new Date(new Date(5))]",
    "['2020-02-03', '2020-02-03T04:05', 'Mon, 03 Feb 2020 04:05:06 GMT', 'soon'].map(Date.parse)",
    "[Math.sin(1e10), Math.exp(0.7), Math.tanh(0.3), Math.cbrt(5), (0.1).toString(3), (255).toString(16)]",
    "[[3, 1, 2, 5, 4, 9, 8].sort((a, b) => a > b), [2, undefined, 1].toSorted((a, b) => a - b)]",
    "Array.from({ length: 40 }, (_, i) => i).sort((a, b) => (a % 3 > b % 3 ? 1 : -1))",
    "[[...new TextEncoder().encode('é😀\\ud800')], new TextDecoder().decode(new Uint8Array([195, 169, 255]))]",
    "[btoa('é'), atob('aGk=')]",
    "[new URL('../a b?x=1', 'https://BÜCHER.example:443/p/q'), URL.canParse('nope')]",
    "((url) => (url.searchParams.append('q', 'a b'), (url.hash = 'h'), [url.href, url.searchParams.size]))(new URL('https://example.com/?x=1'))",
    "((query) => (query.delete('a'), [String(query), [...query], query.get('z')]))(new URLSearchParams({ a: 1, b: '&' }))",
    "(() => { try { new URL('nope'); } catch (error) { return error instanceof TypeError; } })()",
    "[class Named {}.name, typeof Intl.Segmenter, typeof crypto, typeof structuredClone]",
    "['\\ud800\\0', JSON.parse('{\"__proto__\":1}'), 1e21, -0, NaN]",
    "await Promise.resolve('awaited')",
  ];
  const script = `console.log(JSON.stringify([${expressions}]))`;
  const env = { TZ: "UTC", LC_ALL: "en_US.UTF-8" };
  const onV8 = JSON.parse(
    execFileSync(process.execPath, ["--input-type=module", "-e", script], { env, encoding: "utf8" }),
  );

  test.each(expressions.map((expression, index) => [expression, onV8[index]]))(
    "%s",
    async (expression, expected) => {
      expect(JSON.stringify(await evaluate(expression))).toBe(JSON.stringify(expected));
    },
  );
});

describe("what would differ between registrations is refused, even if the app catches the error", () => {
  test.each([
    ["Date.now()", "The current time"],
    ["new Date()", "The current time"],
    ["Date()", "The current time"],
    ["new Intl.DateTimeFormat().format()", "The current time"],
    ["new Date('Feb 3, 2020')", "A date with no time zone"],
    ["Math.random()", "Math.random()"],
    ["crypto.randomUUID()", "crypto.randomUUID"],
    ["performance.now()", "performance.now"],
    ["setTimeout(() => {})", "setTimeout"],
    ["new Intl.Segmenter().segment('a')", "Intl.Segmenter"],
    ["/(a)/.test('a') && RegExp.$1", "RegExp.$1"],
  ])("%s", async (expression, feature) => {
    const caught = `(() => { try { return ${expression}; } catch { return "fallback"; } })()`;
    await expect(evaluate(caught)).rejects.toMatchObject(refusal("invalid_app", `index.ts:1: ${feature}`));
  });

  test("hooks may use all of it", async () => {
    const entry =
      "const { now } = Date, { subtle } = crypto; export default { actions: [{ key: 'a', execute: () => [now(), subtle] }] };";
    expect((await load(appFiles(entry))).app.actions.size).toBe(1);
  });
});

test("there is no way to files, the network or the environment", async () => {
  const names = ["process", "require", "fetch", "Deno", "std", "os", "WebSocket"];
  const types = `${JSON.stringify(names)}.map((name) => btoa.constructor("return typeof " + name)())`;
  expect(await evaluate(types)).toEqual(names.map(() => "undefined"));
  await expect(evaluate("process.env.HOME")).rejects.toMatchObject(
    refusal("invalid_app", "'process' is not defined"),
  );
  await expect(evaluate("await (0, eval)('import(\"fs\")')")).rejects.toMatchObject(
    refusal("invalid_app", "import()"),
  );
});

test("one app's changes to the globals do not reach the next", async () => {
  await Promise.all(
    Array.from({ length: 8 }, () => evaluate("(Array.prototype.left = globalThis.left = 1)")),
  );
  expect(await evaluate("[typeof left, typeof [].left]")).toEqual(["undefined", "undefined"]);
});

describe("past a limit an app is refused, and the next one loads", () => {
  const hoard = "const kept = []; for (;;) kept.push(new Uint8Array(1e6));";
  const nested = "Array.from({ length: 70 }).reduce((inner) => [inner], 0)";

  test.each([
    ["allocating without end", appFiles(hoard), "too_large", "128 MiB"],
    [
      "catching the lack of memory",
      appFiles(`try { ${hoard} } catch {} export default {};`),
      "too_large",
      "128 MiB",
    ],
    ["one huge allocation", describing("new ArrayBuffer(2 ** 30).byteLength"), "too_large", "128 MiB"],
    ["endless recursion", appFiles("const f = () => f() + 1; f();"), "invalid_app", "stack overflow"],
    [
      "a promise that never settles",
      appFiles("await new Promise(() => {});"),
      "invalid_app",
      "never happens",
    ],
    ["a description of 5 MiB", describing("'x'.repeat(5 * 2 ** 20)"), "too_large", "4 MiB"],
    ["a description of 10 MiB", describing("'x'.repeat(10 * 2 ** 20)"), "too_large", "4 MiB"],
    ["deep nesting", describing(nested), "too_large", "64 levels"],
    ["a large bundle", describing(`"${"x".repeat(9 * 2 ** 20)}"`), "too_large", "8 MiB"],
    ["large modules", appFiles(" ".repeat(33 * 2 ** 20)), "too_large", "32 MiB"],
    [
      "broken built-ins",
      appFiles("Array.prototype.toString = () => '!'; export default {};"),
      "invalid_app",
      "index.ts",
    ],
  ])("%s", async (_, files, code, message) => {
    await expect(load(files)).rejects.toMatchObject(refusal(code, message));
    expect(await evaluate("1 + 1")).toBe(2);
  });

  test("loops, in the app's code and inside a built-in function", async () => {
    const loops = [
      "for (;;) try { for (;;); } catch {}",
      "Array.prototype.indexOf.call({ length: 2 ** 50 }, 1);",
    ];
    const refused = loops.map((entry) =>
      expect(load(appFiles(entry))).rejects.toMatchObject(refusal("too_large", "after 5 s")),
    );
    const queued = evaluate("1 + 1");
    await Promise.all(refused);
    expect(await queued).toBe(2);
  });
});
