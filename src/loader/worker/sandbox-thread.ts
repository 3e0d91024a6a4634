// The sandbox has a thread to itself, as only the end of its thread stops code inside a built-in function.
import { unlessAborted } from "../abort.ts";
import { Thread } from "../thread.ts";

let sandbox: { thread: Thread<string, string>; threadId: Int32Array } | undefined;

/** Starts the thread if there is none, so that it can get ready while the app is bundled. */
export function prepareSandbox(): Thread<string, string> {
  if (!sandbox || sandbox.thread.hasEnded) {
    const threadId = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
    sandbox = { thread: new Thread("sandbox-main", { workerData: threadId }), threadId };
  }
  return sandbox.thread;
}

/** The system's number for the thread, once it is ready. */
export function sandboxThreadId(): number | undefined {
  return sandbox?.threadId[0];
}

/** The JSON of what a bundle exports. */
export async function runInSandbox(bundle: string, signal: AbortSignal): Promise<string> {
  const thread = prepareSandbox();
  return unlessAborted(
    signal,
    () => thread.ask(bundle),
    () => thread.terminate(),
  );
}
