import type { CompletionRequest, ModelMessage } from '../../model/model.js';
import { estimateInputTokens, estimateMessageTokens } from '../../model/usage/usage.js';
import type { SavedConversation } from './activity.js';

/** An agent's messages, and their size, which is kept up as they come so that asking for it costs nothing. */
export class MessageHistory {
  #messages: ModelMessage[];
  #systemAndTools: Omit<CompletionRequest, 'messages'> = { system: '', tools: [] };
  tokens = 0;

  constructor(private readonly conversation?: SavedConversation) {
    this.#messages = [...(conversation?.earlier ?? [])];
  }

  get messages(): readonly ModelMessage[] {
    return this.#messages;
  }

  /** Sets what is sent around the messages. */
  setSystemAndTools(frame: Omit<CompletionRequest, 'messages'>): void {
    this.#systemAndTools = frame;
    this.#estimate();
  }

  /** `countedTokens` is the server's count of everything up to and with this message. */
  add(message: ModelMessage, countedTokens?: number): void {
    this.#messages.push(message);
    this.tokens = countedTokens ?? this.tokens + estimateMessageTokens(message);
    this.conversation?.keep(this.#messages);
  }

  replace(messages: readonly ModelMessage[]): void {
    this.#messages = [...messages];
    this.#estimate();
    this.conversation?.keep(this.#messages);
  }

  #estimate(): void {
    this.tokens = estimateInputTokens({ ...this.#systemAndTools, messages: this.#messages });
  }
}
