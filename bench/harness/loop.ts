import { setImmediate } from "node:timers/promises";

export interface Loop {
  /** Makes this many calls, one after another, going round the inputs. */
  run(calls: number): Promise<void>;
  /** Times calls one by one until `untilMs`, and adds their durations in ms to `samples`. */
  sample(untilMs: number, samples: number[]): Promise<void>;
  calls(): number;
  /** By input, the number of items in its last result; -1 before the first. This is what consumes results. */
  sizes: Int32Array;
}

const SIZE_OF_RESULT = "result === undefined ? 0 : ((result.items ?? result).length ?? 1)";

// Compiled anew for each contender. Closures of one function share V8's type feedback, so a common loop
// would turn megamorphic and slow the fastest contenders most. As text, it is also beyond tsx's rewriting.
const loopText = (awaits: string) => `
  let calls = 0;
  const sizes = new Int32Array(inputs.length).fill(-1);
  return {
    sizes,
    calls: () => calls,
    async run(count) {
      for (let done = 0; done < count; done++) {
        const index = calls++ % inputs.length;
        const result = ${awaits} call(inputs[index]);
        sizes[index] = ${SIZE_OF_RESULT};
      }
    },
    async sample(untilMs, samples) {
      for (let endMs = 0, pausedAtMs = 0; endMs < untilMs; ) {
        const index = calls++ % inputs.length;
        const startMs = performance.now();
        const result = ${awaits} call(inputs[index]);
        endMs = performance.now();
        sizes[index] = ${SIZE_OF_RESULT};
        samples.push(endMs - startMs);
        if (endMs - pausedAtMs > 2) {
          await setImmediate();
          pausedAtMs = endMs;
        }
      }
    },
  };`;

let compiled = 0;

export function compileLoop<Input>(
  call: (input: Input) => unknown,
  inputs: readonly Input[],
  isSync = false,
): Loop {
  // The number keeps V8 from reusing an earlier compilation of the same text.
  const create = new Function(
    "call",
    "inputs",
    "performance",
    "setImmediate",
    `// ${compiled++}${loopText(isSync ? "" : "await")}`,
  );
  // The copy makes new strings, as a request would: no contender is handed the very keys that it stores.
  return create(call, structuredClone(inputs), performance, setImmediate);
}
