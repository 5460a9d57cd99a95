import { appendFileSync } from 'node:fs';
import path from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import type { SavedConversation } from '../../agent/loop/activity.js';
import type { ModelMessage } from '../../model/model.js';
import { lockRun } from '../../run/lock.js';
import { FORMAT_VERSION, readStored, toJson } from '../../support/files/files.js';
import { endLastLine } from '../../support/files/last-line.js';
import { redact } from '../../support/secrets.js';
import { Recorder } from '../../trace/recorder.js';
import { trajectoryFormat } from '../../trace/trace.js';
import { CONVERSATION_FILE, type Conversation, readConversation } from './conversation.js';

const TRACE_FILE = 'trajectory.json';
const LOG_FILE = 'runtime.log';

type ConversationContext = Pick<Conversation, 'folder' | 'harness' | 'model'>;

/** A conversation's files, held by this process. Each change is written at once, so a kill loses none. */
export class ConversationRecord implements SavedConversation {
  readonly earlier: readonly ModelMessage[];
  #loggedChars = 0;

  private constructor(
    readonly dir: string,
    /** As the last command left it. */
    readonly before: Conversation | undefined,
    readonly recorder: Recorder,
    private readonly setting: ConversationContext,
    private readonly secrets: readonly string[],
  ) {
    this.earlier = before?.messages ?? [];
  }

  static async withLock<T>(
    dir: string,
    { secrets, ...setting }: ConversationContext & { secrets: readonly string[] },
    use: (record: ConversationRecord) => Promise<T>,
  ): Promise<T> {
    const unlock = await lockRun(dir);
    try {
      const before = await readConversation(dir);
      const trajectory = before && (await readStored(path.join(dir, TRACE_FILE), trajectoryFormat));
      const recorder = trajectory ? Recorder.resume(trajectory, setting.model) : new Recorder('ahe', setting.model);
      await endLastLine(path.join(dir, LOG_FILE));
      return await use(new ConversationRecord(dir, before, recorder, setting, secrets));
    } finally {
      await unlock();
    }
  }

  get name(): string {
    return path.basename(this.dir);
  }

  get traceFile(): string {
    return path.join(this.dir, TRACE_FILE);
  }

  keep(messages: readonly ModelMessage[]): void {
    const head = { format_version: FORMAT_VERSION, updated_at: new Date().toISOString(), ...this.setting };
    this.#write(CONVERSATION_FILE, { ...head, messages } satisfies Conversation);
    this.saveTrace();
  }

  saveTrace(): void {
    const trajectory = this.recorder.trajectory();
    if (trajectory.steps.length > 0) this.#write(TRACE_FILE, trajectory);
    const log = this.recorder.runtimeLog();
    appendFileSync(path.join(this.dir, LOG_FILE), redact(log.slice(this.#loggedChars), this.secrets));
    this.#loggedChars = log.length;
  }

  #write(file: string, value: unknown): void {
    writeFileAtomic.sync(path.join(this.dir, file), redact(toJson(value), this.secrets));
  }
}
