/** The element of index.html with this id. */
export function element<T extends Element>(id: string, type: new () => T): T {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no ${type.name} named ${id}`);
  return found;
}

export function html(id: string): HTMLElement {
  return element(id, HTMLElement);
}

/** Leaves equal text alone, so that it can be selected and copied. */
export function setText(id: string, text: string): void {
  const target = html(id);
  if (target.textContent !== text) target.textContent = text;
}

export function create(tag: string, className: string, ...children: (Node | string)[]): HTMLElement {
  const created = Object.assign(document.createElement(tag), { className });
  created.append(...children);
  return created;
}

export function onClick(id: string, action: () => void): void {
  html(id).addEventListener("click", action);
}

/** Takes the focus off any button or field, so that the next key goes to the game alone. */
export function dropFocus(): void {
  if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
