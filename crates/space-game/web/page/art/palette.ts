export const NEUTRAL = 0xffd98a;
export const ORE = 0x6dffb4;
export const FIRE = 0xff9a3d;

/** Azure and Crimson. */
const FACTIONS = [0x35c8ff, 0xff4f6b];

export function colorOf(faction: number | null): number {
  return FACTIONS[faction ?? -1] ?? NEUTRAL;
}
