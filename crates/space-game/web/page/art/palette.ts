export const NEUTRAL = 0xffd98a;
export const ORE = 0x6dffb4;
export const FIRE = 0xff9a3d;

const FACTIONS = [
  { name: "Azure", color: 0x35c8ff },
  { name: "Crimson", color: 0xff4f6b },
];

export function colorOf(faction: number | null): number {
  return FACTIONS[faction ?? -1]?.color ?? NEUTRAL;
}

export function nameOf(faction: number | null): string {
  return FACTIONS[faction ?? -1]?.name ?? "Neutral";
}
