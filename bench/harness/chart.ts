import { number } from "./report.ts";
import { type Result, type Run, type Timing, USUAL_APPS } from "./results.ts";

export const CHARTED_SUITES = ["get", "ids", "page"];

const WIDTH = 760;
const MARGIN = 24;
const BARS_AT = 236;
const LONGEST_BAR = 410;
const ROW = 24;

// It has its own background, so it is legible even where the page's theme is not the system's.
const STYLE = `
  text { font-size: 13px; font-family: system-ui, "Segoe UI", Helvetica, Arial, sans-serif }
  .paper { fill: #fff; stroke: #d1d9e0 }
  .strong { fill: #1f2328; font-weight: 600 }
  .faint { fill: #59636e }
  .ours { fill: #d1242f }
  .theirs { fill: #9aa4af }
  @media (prefers-color-scheme: dark) {
    .paper { fill: #0d1117; stroke: #3d444d }
    .strong { fill: #f0f6fc }
    .faint { fill: #9198a1 }
    .ours { fill: #ff7b72 }
    .theirs { fill: #656c76 }
  }`;

/** Bars on a linear scale for the first case of each charted suite, at 10,000 apps if the run has that size. */
export function drawChart({ environment, results }: Run): string {
  const charted = results.filter(({ suite }) => CHARTED_SUITES.includes(suite));
  const apps = charted.some((result) => result.apps === USUAL_APPS) ? USUAL_APPS : charted[0]?.apps;
  if (apps === undefined) throw new Error("--chart has nothing to draw.");
  const panels = CHARTED_SUITES.flatMap(
    (suite) => charted.find((result) => result.suite === suite && result.apps === apps) ?? [],
  );

  const heading = `Reads a second from one client, with ${apps.toLocaleString("en-US")} apps`;
  const parts = [text(MARGIN, 34, heading, "strong")];
  let y = 70;
  for (const panel of panels) {
    parts.push(...drawPanel(panel, y));
    y += ROW * ((panel.timings?.length ?? 0) + 1) + 16;
  }
  const { machine, node, server } = environment;
  parts.push(text(MARGIN, y, `${machine} · Node ${node} · ${server}`, "faint"));
  const height = y + MARGIN;
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" role="img">
<title>${heading}</title>
<style>${STYLE}
</style>
<rect class="paper" x="0.5" y="0.5" width="${WIDTH - 1}" height="${height - 1}" rx="8"/>
${parts.join("\n")}
</svg>
`;
}

function drawPanel({ name, timings = [] }: Result, top: number): string[] {
  const fastestFirst = timings.toSorted((a, b) => b.opsPerSecond - a.opsPerSecond);
  const most = (fastestFirst[0] as Timing).opsPerSecond;
  const bars = fastestFirst.flatMap(({ contender, opsPerSecond }, index) => {
    const y = top + ROW * (index + 1);
    const length = Math.max(1, Math.round((LONGEST_BAR * opsPerSecond) / most));
    const [paint, weight] = contender === "hotshelf" ? ["ours", "strong"] : ["theirs", "faint"];
    return [
      text(MARGIN + 12, y, contender === "floor" ? "a local Map (the floor)" : contender, weight),
      `<rect class="${paint}" x="${BARS_AT}" y="${y - 12}" width="${length}" height="15"/>`,
      text(BARS_AT + length + 8, y, number(opsPerSecond), weight),
    ];
  });
  return [text(MARGIN, top, name, "strong"), ...bars];
}

function text(x: number, y: number, content: string, style: string): string {
  const escaped = content.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
  return `<text class="${style}" x="${x}" y="${y}">${escaped}</text>`;
}
