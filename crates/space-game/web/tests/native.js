import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";

/** The checksum of a native game: ticks, and then entities and a seed. @type {(...settings: number[]) => Promise<string>} */
export async function nativeChecksum(...settings) {
  const command = [join(import.meta.dirname, "../scripts/cargo.sh"), "run", "-q", "-p", "native-checksum"];
  const { stdout } = await promisify(execFile)("bash", [...command, ...settings.map(String)]);
  return stdout.trim();
}
