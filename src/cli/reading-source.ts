import { exitOnSignal, removeDownloadsOnExit } from "./signals.ts";
import { ProgressLine } from "./terminal.ts";

export async function readingSource<Result>(
  work: (progress: ProgressLine) => Promise<Result>,
): Promise<Result> {
  exitOnSignal();
  removeDownloadsOnExit();
  const progress = new ProgressLine("Reading the source…");
  return work(progress).finally(progress.clear);
}
