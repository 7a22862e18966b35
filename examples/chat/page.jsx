import { useChat } from '@ai-sdk/react';
import { DefaultChatTransport, getToolName, isToolUIPart, lastAssistantMessageIsCompleteWithApprovalResponses } from 'ai';
import { useEffect, useState } from 'react';
import { createRoot } from 'react-dom/client';

const api = '/api/chat';
const transport = new DefaultChatTransport({ api });
// The chat's id is in the address, so that a reload finds the same session.
const id = (location.hash ||= crypto.randomUUID()).replace('#', '');
const route = name => `${api}/${encodeURIComponent(id)}/${name}`;

async function history() {
  const response = await fetch(route('messages'));
  if (!response.ok) throw new Error(`the history cannot be loaded: ${response.status}`);
  return response.json();
}

function Chat() {
  const { messages, setMessages, sendMessage, resumeStream, addToolApprovalResponse, status, error } = useChat({
    id,
    transport,
    sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
  });
  const [isLoading, setLoading] = useState(true);
  const isAnswering = status === 'submitted' || status === 'streaming';
  const isBusy = isLoading || isAnswering;

  useEffect(() => {
    async function catchUp() {
      setMessages(await history());
      await resumeStream();
      setMessages(await history()); // in case the turn ended between those two
      setLoading(false);
    }
    catchUp();
  }, [setMessages, resumeStream]);

  return (
    <>
      {messages.map(message => (
        <article key={message.id} className={message.role}>
          {message.parts.map((part, index) => <Part key={index} part={part} isBusy={isBusy} decide={addToolApprovalResponse} />)}
          {message.metadata?.error && <p className="note">{message.metadata.error.message}</p>}
        </article>
      ))}
      {error && <p role="alert">{error.message} <button onClick={() => location.reload()}>Reload</button></p>}
      <form action={form => void sendMessage({ text: form.get('text') })}>
        <input name="text" aria-label="Message" placeholder="Ask about tea, or order some" autoComplete="off" required />
        <button disabled={isBusy}>Send</button>
        <button type="button" disabled={!isAnswering} onClick={() => fetch(route('cancel'), { method: 'POST' })}>Stop</button>
      </form>
    </>
  );
}

function Part({ part, isBusy, decide }) {
  if (part.type === 'text') return <p>{part.text}</p>;
  if (!isToolUIPart(part)) return null;
  const button = (label, approved) => <button disabled={isBusy} onClick={() => decide({ id: part.approval.id, approved })}>{label}</button>;
  return (
    <p className="call">
      {getToolName(part)} {JSON.stringify(part.input)}{' '}
      {part.state === 'approval-requested' ? <>{button('Allow', true)} {button('Deny', false)}</> : part.state}
    </p>
  );
}

createRoot(document.querySelector('main')).render(<Chat />);
