import { html, onClick } from "../dom";
import type { Tracker } from "../tracker";

const PANELS = ["overview", "profile", "map", "keys", "inspector"] as const;
type Panel = (typeof PANELS)[number];

/** Which one panel is open. A large window also shows the first three at all times, and has no tabs for them. */
export class Tabs {
  private openPanel: Panel | undefined;
  private selected: Tracker | undefined;

  constructor() {
    for (const panel of PANELS) onClick(`${panel}-tab`, () => this.open(panel === this.openPanel ? undefined : panel));
    const hasOverviewTab = html("overview-tab").offsetWidth > 0;
    this.open(hasOverviewTab ? "overview" : "keys");
  }

  /** Opens the inspector for a new selection, and closes it when there is none. */
  follow(selected: Tracker | undefined): void {
    if (selected === this.selected) return;
    this.selected = selected;
    html("inspector-tab").toggleAttribute("disabled", !selected);
    if (selected) this.open("inspector");
    else if (this.openPanel === "inspector") this.open(undefined);
  }

  private open(opened: Panel | undefined): void {
    this.openPanel = opened;
    for (const panel of PANELS) {
      html(panel).classList.toggle("open", panel === opened);
      html(`${panel}-tab`).ariaExpanded = String(panel === opened);
    }
  }
}
