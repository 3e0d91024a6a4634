import {
  newQuickJSWASMModule,
  newVariant,
  type QuickJSContext,
  type QuickJSHandle,
  type QuickJSWASMModule,
  RELEASE_SYNC,
  Scope,
  type VmCallResult,
} from "quickjs-emscripten";
import { messageOf } from "../../core/errors.ts";
import { SourceProblem } from "../files.ts";
import { MAX_DESCRIPTION_BYTES, MAX_SANDBOX_BYTES, MIB } from "../limits.ts";
import { PART_SOURCES, PRELUDE } from "./guest/prelude.ts";
import { answerGuest, Unsupported } from "./host-calls.ts";

const BUNDLE_NAME = "bundle.js";
const BUNDLE_FRAME = /bundle\.js:(\d+):(\d+)/;
const WASM_PAGE_BYTES = 2 ** 16;
/** What the QuickJS build asks for at start. */
const INITIAL_BYTES = 16 * MIB;
const MAX_STACK_BYTES = 2 * MIB;
const MAX_MESSAGE_LENGTH = 500;

// Node's type declarations leave WebAssembly out.
declare const WebAssembly: {
  Memory: new (pages: {
    initial: number;
    maximum: number;
  }) => { buffer: ArrayBuffer; grow(pages: number): number };
};

/** QuickJS cannot measure its allocations under WebAssembly, so the limit is put on the memory itself. */
class BoundedMemory extends WebAssembly.Memory {
  /** Whether the last attempt to grow failed. The allocator asks for less before it gives up. */
  exhausted = false;
  /** Whether that attempt was within the limit, and so failed for the host's lack of memory. */
  deniedByHost = false;

  constructor() {
    super({ initial: INITIAL_BYTES / WASM_PAGE_BYTES, maximum: MAX_SANDBOX_BYTES / WASM_PAGE_BYTES });
  }

  override grow(pages: number): number {
    this.exhausted = true;
    this.deniedByHost = this.buffer.byteLength + pages * WASM_PAGE_BYTES <= MAX_SANDBOX_BYTES;
    const before = super.grow(pages);
    this.exhausted = this.deniedByHost = false;
    return before;
  }
}

/** The app's code failed, at the first place of its bundle that `stack` names. */
function appThrew(problem: string, stack: string): SourceProblem {
  const frame = BUNDLE_FRAME.exec(stack);
  const location = frame ? { line: Number(frame[1]), column: Number(frame[2]) } : undefined;
  return new SourceProblem(problem.slice(0, MAX_MESSAGE_LENGTH), false, location);
}

interface Engine {
  quickJs: QuickJSWASMModule;
  memory: BoundedMemory;
}

let spareEngine: Engine | undefined;

async function startEngine(): Promise<Engine> {
  const memory = new BoundedMemory();
  return { memory, quickJs: await newQuickJSWASMModule(newVariant(RELEASE_SYNC, { wasmMemory: memory })) };
}

/** Runs a bundle in a fresh QuickJS runtime, which has no files, network or environment. */
export async function evaluateBundle(bundle: string): Promise<string> {
  const engine = spareEngine ?? (await startEngine());
  // An engine is used again only after a clean, small run: memory never shrinks, and a run that was
  // cut short may leave the heap in any state.
  spareEngine = undefined;
  const evaluation = new Evaluation(engine);
  const json = evaluation.run(bundle);
  if (engine.memory.buffer.byteLength === INITIAL_BYTES) {
    evaluation.dispose();
    spareEngine = engine;
  }
  return json;
}

class Evaluation {
  readonly #scope = new Scope();
  readonly #context: QuickJSContext;
  readonly #memory: BoundedMemory;
  /** Kept out here, where the app cannot catch it and go on to describe itself differently. */
  #refusal: Error | undefined;

  constructor({ quickJs, memory }: Engine) {
    this.#memory = memory;
    this.#context = this.#scope.manage(quickJs.newContext());
    this.#context.runtime.setMaxStackSize(MAX_STACK_BYTES);
    this.#context.runtime.setInterruptHandler(() => this.#reasonToStop() !== undefined);
  }

  run(bundle: string): string {
    let json: string;
    try {
      json = this.#describe(bundle);
    } catch (error) {
      if (error instanceof SourceProblem) throw this.#reasonToStop() ?? error;
      throw this.#reasonToStop() ?? new SourceProblem(`it crashed the sandbox: ${messageOf(error)}`);
    }
    const refusal = this.#reasonToStop();
    if (refusal) throw refusal;
    return json;
  }

  dispose(): void {
    this.#scope.dispose();
  }

  #reasonToStop(): Error | undefined {
    if (this.#memory.deniedByHost) this.#refusal ??= new Error("there is no memory for the sandbox");
    if (this.#memory.exhausted) {
      this.#refusal ??= new SourceProblem(
        `it needs over ${MAX_SANDBOX_BYTES / MIB} MiB of memory to load`,
        true,
      );
    }
    return this.#refusal;
  }

  #describe(bundle: string): string {
    const context = this.#context;
    const install = this.#unwrap(context.evalCode(PRELUDE, "prelude.js", { type: "global" }));
    const host = this.#scope.manage(context.newFunction("host", (...args) => this.#answer(...args)));
    const compilePart = this.#scope.manage(
      context.newFunction("compilePart", (index) =>
        context.evalCode(PART_SOURCES[context.getNumber(index)] as string, "part.js", { type: "global" }),
      ),
    );
    const serialize = this.#unwrap(context.callFunction(install, context.undefined, host, compilePart));

    const evaluated = this.#unwrap(context.evalCode(bundle, BUNDLE_NAME, { type: "module" }));
    const jobs = context.runtime.executePendingJobs();
    if (jobs.error) throw this.#thrown(jobs.error);
    const state = context.getPromiseState(evaluated);
    if (state.type === "pending") throw new SourceProblem("it awaits something that never happens");
    const exports = state.type === "fulfilled" && state.notAPromise ? evaluated : this.#unwrap(state);

    const json = this.#unwrap(context.callFunction(serialize, context.undefined, exports));
    // The exact size is checked later. This spares copying out what is far too large.
    if (context.getNumber(this.#scope.manage(context.getProp(json, "length"))) > 2 * MAX_DESCRIPTION_BYTES) {
      throw new SourceProblem(`its description is larger than ${MAX_DESCRIPTION_BYTES / MIB} MiB`, true);
    }
    return context.getString(json);
  }

  #answer(request?: QuickJSHandle, callback?: QuickJSHandle): QuickJSHandle {
    const context = this.#context;
    const compare = (a: number, b: number) =>
      Scope.withScope((scope) => {
        const pair = [a, b].map((index) => scope.manage(context.newNumber(index)));
        const order = context.callFunction(callback as QuickJSHandle, context.undefined, pair);
        return context.getNumber(scope.manage(context.unwrapResult(order)));
      });
    try {
      return context.newString(answerGuest(context.getString(request as QuickJSHandle), compare));
    } catch (error) {
      if (error instanceof Unsupported) this.#refusal ??= appThrew(error.message, error.guestStack);
      if (error instanceof SourceProblem) this.#refusal ??= error;
      throw error;
    }
  }

  #unwrap(result: VmCallResult<QuickJSHandle>): QuickJSHandle {
    if (result.error) throw this.#thrown(result.error);
    return this.#scope.manage(result.value);
  }

  #thrown(handle: QuickJSHandle): SourceProblem {
    const thrown = this.#context.dump(handle);
    const problem = thrown?.message
      ? `${thrown.name}: ${thrown.message}`
      : `it threw ${JSON.stringify(thrown)}`;
    // One allocation past the address space fails without any attempt to grow.
    if (problem === "InternalError: out of memory") this.#memory.exhausted = true;
    return appThrew(problem, String(thrown?.stack));
  }
}
