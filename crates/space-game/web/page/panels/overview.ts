import { create, html, setText } from "../dom";
import type { Status } from "../session";

/** How much of a new reading enters the running mean. One tick's times are too jumpy to read. */
const SMOOTHING = 0.2;

/** The totals, the two fleets, and the time that each system takes. */
export class Overview {
  private readonly means = new Map<string, number>();

  show(status: Status): void {
    const [azure, crimson] = status.fleets;
    const { entities, shots, kills, ore, trades } = status;
    for (const [id, count] of Object.entries({ entities, shots, kills, ore, trades, azure, crimson })) {
      setText(id, count.toLocaleString("en"));
    }
    html("balance").style.setProperty("--share", String(azure / (azure + crimson || 1)));
    this.showSystems(status.systems);
  }

  private showSystems(systems: Status["systems"]): void {
    for (const [name, time] of systems) {
      const mean = this.means.get(name) ?? time;
      this.means.set(name, mean + SMOOTHING * (time - mean));
    }
    const times = [...this.means.values()];
    const longest = Math.max(...times) || 1;
    const rows = [...this.means].map(([name, time]) => {
      const row = create(
        "li",
        "",
        create("span", "", name),
        create("i", "bar"),
        create("span", "figure", time.toFixed(3)),
      );
      row.style.setProperty("--share", String(time / longest));
      return row;
    });
    html("systems").replaceChildren(...rows);
    setText("tick-time", `${times.reduce((sum, time) => sum + time, 0).toFixed(2)} ms`);
  }
}
