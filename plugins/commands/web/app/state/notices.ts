// What a chat has to say that is not in its log, or not yet. It shows apart from the conversation.
import { signal } from "@preact/signals";

export interface Notice {
  text: string;
  isError?: boolean;
  /** It is over once the turn gets on, as a retry or a download is. */
  passing?: boolean;
}

/** The files that the page offers to review. The warning about each, which names a command, is not shown beside that. */
export const offeredForReview = signal<string[]>([]);

export class Notices {
  readonly all = signal<Notice[]>([]);

  add(notice: Notice) {
    const others = this.all.value.filter(({ text, passing }) => text !== notice.text && !(passing && notice.passing));
    this.all.value = [...others, notice];
  }

  drop(isOver: (notice: Notice) => boolean | undefined = () => true) {
    if (this.all.value.some(isOver)) this.all.value = this.all.value.filter((notice) => !isOver(notice));
  }
}
