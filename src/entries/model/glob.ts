/** `*` is any run of characters. Taking the leftmost place for each piece is always right, so there is no backtracking. */
export function globTest(glob: string): (text: string) => boolean {
  const [first = "", ...pieces] = glob.split("*");
  const last = pieces.pop();
  if (last === undefined) return (text) => text === glob;
  return (text) => {
    if (!text.startsWith(first)) return false;
    let position = first.length;
    for (const piece of pieces) {
      const found = text.indexOf(piece, position);
      if (found < 0) return false;
      position = found + piece.length;
    }
    return position + last.length <= text.length && text.endsWith(last);
  };
}
