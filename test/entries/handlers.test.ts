import { expect, onTestFinished, test, vi } from "vitest";
import { EntryError } from "../../src/entries/index.ts";
import { change, create, entry, fails, ids, needs, onBothStores, recorder, throwsOn } from "./harness.ts";

const THREE = ["a:1", "a:2", "a:3"].map((id) => entry(id));

onBothStores("handlers", (start) => {
  async function listening(react, options) {
    const deployment = await start(options);
    const handler = recorder(react);
    return { ...deployment, handler, unsubscribe: await deployment.entries.listen("**", handler) };
  }

  test("a pattern matches the kind by segment", async () => {
    const { entries } = await start();
    const kinds = ["db.sql", "http", "http.router", "http.router.v2", "registry.entry"];
    await create(entries, ...kinds.map((kind) => entry(`k:${kind}`, {}, {}, kind)));
    for (const [pattern, expected] of [
      ["http.*", ["http.router"]],
      ["http.**", ["http", "http.router", "http.router.v2"]],
      ["**.v2", ["http.router.v2"]],
      ["*", ["http"]],
      ["(db|registry).*", ["db.sql", "registry.entry"]],
      ["**", kinds],
    ]) {
      const seen = [];
      await entries.listen(pattern, { add: ({ kind }) => seen.push(kind) });
      expect(seen, pattern).toEqual(expected);
    }
    for (const pattern of ["", "http*", "(a|b", "a..b", 5])
      await fails(entries.listen(pattern, {}), "INVALID");
    for (const handler of [() => {}, { add: 1 }]) await fails(entries.listen("**", handler), "INVALID");
  });

  test("rollback order: dependencies come first and go last, whatever the call order", async () => {
    const pair = [needs("app:check", "lib"), entry("app:lib")];
    for (const calls of [pair, pair.toReversed()]) {
      const { entries, handler } = await listening();
      await create(entries, ...calls);
      await entries.applyVersion(0);
      await entries.applyVersion(0);
      await entries.applyVersion(1);
      const forward = ["begin", "add app:lib", "add app:check", "commit"];
      expect(handler.take()).toEqual([
        ...forward,
        "begin",
        "delete app:check",
        "delete app:lib",
        "commit",
        ...forward,
      ]);
    }
  });

  test("applyVersion shows only the net difference, and a rejection leaves the head", async () => {
    const { entries, handler } = await listening(throwsOn("delete a:kept"));
    await create(entries, entry("a:kept"));
    await create(entries, entry("a:brief"));
    await change(entries, (changes) => changes.delete("a:brief").update(entry("a:kept", {}, 2)));
    handler.take();
    await entries.applyVersion(1);
    expect(handler.take()).toEqual(["begin", "update a:kept", "commit"]);
    await fails(entries.applyVersion(0), "INVALID");
    expect((await entries.currentVersion()).id).toBe(1);
  });

  test("rejection: what was accepted is undone, then discarded, and no version is made", async () => {
    const { entries, handler } = await listening(throwsOn("add a:3"));
    const error = await fails(create(entries, ...THREE), "INVALID", { naming: ["a:3"] });
    expect(error.cause.message).toBe("no add a:3");
    expect(handler.take()).toEqual([
      "begin",
      "add a:1",
      "add a:2",
      "add a:3",
      "delete a:1",
      "delete a:2",
      "discard",
    ]);
    expect([await entries.find({}), ids(await entries.versions())]).toEqual([[], [0]]);
  });

  test("an operation that a later listener rejects is undone for the earlier one alone", async () => {
    const { entries, handler: first } = await listening();
    const second = recorder(throwsOn("add a:1"));
    await entries.listen("**", second);
    await fails(create(entries, ...THREE), "INVALID");
    expect(first.take()).toEqual(["begin", "add a:1", "delete a:1", "discard"]);
    expect(second.take()).toEqual(["begin", "add a:1", "discard"]);
  });

  test("undo gives back the earlier entries, and a failing commit is a rejection", async () => {
    const held = new Map();
    let isArmed = false;
    const { entries } = await listening((call, given) => {
      if (call === "commit" && isArmed) throw new EntryError("CONFLICT", "busy");
      if (call.startsWith("delete")) held.delete(given.id);
      else if (given) held.set(given.id, given);
    });
    await create(entries, ...THREE);
    isArmed = true;
    const build = (c) =>
      c
        .update(entry("a:1", {}, 1))
        .update(entry("a:1", {}, 2))
        .delete(["a:2", "a:3"]);
    await fails(
      change(entries, (c) => build(c).create(entry("a:3", {}, {}, "new"))),
      "CONFLICT",
    );
    expect(held).toEqual(new Map(THREE.map((item) => [item.id, item])));
  });

  test("an undo step that fails does not stop the others, and is INTERNAL", async () => {
    const { entries, handler } = await listening(throwsOn("add a:3", "delete a:1"));
    await fails(create(entries, ...THREE), "INTERNAL", { naming: ["a:1", "a:3"] });
    expect(handler.take().slice(-3)).toEqual(["delete a:1", "delete a:2", "discard"]);
  });

  test("undeclared dependency: NOT_FOUND postpones an operation while any other gets through", async () => {
    const { entries, handler: first } = await listening();
    const second = recorder((call) => {
      const waits =
        call === "add app:consumer" ? !second.log.includes("add app:queue") : call === "add app:orphan";
      if (waits) throw new EntryError("NOT_FOUND", "no queue");
    });
    await entries.listen("**", second);
    await create(entries, entry("app:consumer"), entry("app:queue"));
    expect(second.take()).toEqual([
      "begin",
      "add app:consumer",
      "add app:queue",
      "add app:consumer",
      "commit",
    ]);
    expect(first.take()).toEqual(["begin", "add app:consumer", "add app:queue", "commit"]);
    await fails(create(entries, entry("app:orphan"), entry("app:z")), "NOT_FOUND", {
      naming: ["app:orphan"],
    });
    expect(first.take().slice(-3)).toEqual(["delete app:orphan", "delete app:z", "discard"]);
  });

  test("an observer's errors are reported and never affect the write", async () => {
    const reported = [];
    const { entries } = await start({ onError: (error) => reported.push(error.cause.message) });
    await entries.observe("**", recorder(throwsOn("begin", "add a:2")));
    expect((await create(entries, ...THREE)).id).toBe(1);
    expect(reported).toEqual(["no begin", "no add a:2"]);
  });

  test("a new listener gets the existing entries, and is not added if it rejects one", async () => {
    const { entries, handler, unsubscribe } = await listening();
    await create(entries, needs("a:1", "2"), entry("a:2"));
    const picky = recorder(throwsOn("add a:1"));
    await fails(entries.listen("**", picky), "INVALID");
    expect(picky.take()).toEqual(["begin", "add a:2", "add a:1", "delete a:2", "discard"]);
    handler.take();
    unsubscribe();
    await create(entries, entry("a:3"));
    expect([handler.take(), picky.take()]).toEqual([[], []]);
  });

  test("a handler reads the state before the transition, and cannot write", async () => {
    const { entries, replica } = await start();
    await create(entries, entry("a:x", {}, 1));
    const seen = [];
    await entries.listen("**", {
      async update() {
        await fails(create(entries, entry("a:inner")), "INVALID");
        seen.push([(await entries.get("a:x")).data, (await entries.snapshot()).version().id]);
      },
    });
    await change(entries, (changes) => changes.update(entry("a:x", {}, 2)));
    await change(await replica(), (changes) => changes.update(entry("a:x", {}, 3)));
    await expect
      .poll(() => seen)
      .toEqual([
        [1, 1],
        [2, 2],
      ]);
  });

  test("work that a handler leaves running may write once its call has ended", async () => {
    let later;
    const { entries } = await listening((call) => {
      if (call === "add a:1") later = new Promise(setImmediate).then(() => entries.listen("none", {}));
    });
    await create(entries, entry("a:1"));
    expect(await later).toBeTypeOf("function");
  });

  test("a lost race is undone as a transition of its own; reads never wait for the handler", async () => {
    let release;
    const { entries, handler, replica } = await listening(
      (call) =>
        call === "add a:mine" &&
        !release &&
        new Promise((resolve) => {
          release = resolve;
        }),
    );
    const write = create(entries, entry("a:mine"));
    await expect.poll(() => release).toBeDefined();
    await create(await replica(), entry("a:mine", {}, "theirs"));
    expect(ids((await entries.snapshot()).entries())).toEqual(["a:mine"]);
    release();
    await fails(write, "CONFLICT", { retryable: true });
    const transitions = ["add a:mine", "delete a:mine", "add a:mine"].flatMap((call) => [
      "begin",
      call,
      "commit",
    ]);
    await expect.poll(() => handler.log).toEqual(transitions);
  });

  test("another replica's change arrives once, and a rejection of it is only reported", async () => {
    const reported = [];
    const { entries, handler, replica } = await listening(throwsOn("add a:2"), {
      onError: (e) => reported.push(e),
    });
    await create(await replica(), ...THREE);
    await expect.poll(() => handler.log).toContain("commit");
    await create(entries, entry("a:4"));
    expect(handler.take().join()).toBe("begin,add a:1,add a:2,add a:3,commit,begin,add a:4,commit");
    expect(reported).toMatchObject([{ code: "INVALID" }]);
  });

  test("a handler has 30 seconds", async () => {
    const { entries, handler } = await listening((call) => {
      if (call === "add a:1") vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
      if (call !== "add a:2") return undefined;
      vi.advanceTimersByTime(30_000);
      vi.useRealTimers();
      return new Promise(() => {});
    });
    onTestFinished(() => vi.useRealTimers());
    await fails(create(entries, ...THREE), "UNAVAILABLE", { naming: ["a:2", "30 seconds"] });
    expect(handler.take().slice(-2)).toEqual(["delete a:1", "discard"]);
  });
});
