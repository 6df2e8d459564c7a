/** Answers that the server sent with the page, to spare the first screen its round trips. */

const GRACE_MS = 3000;

const holder = document.getElementById("first-answers");
/** @type {Map<string, any>} */
const answers = new Map(Object.entries(JSON.parse(holder?.textContent ?? "{}")));
holder?.remove();

/**
 * Each answer is given once; asking again asks the server.
 * @param {string} address relative to the page, with its parameters in alphabetical order
 */
export function takeSentAhead(address) {
  const answer = answers.get(address);
  answers.delete(address);
  return answer;
}

/**
 * For when the run has changed since, as it does all the time while it is indexed. An answer that
 * says it is incomplete is asked for again anyway, so the first screen may still use it for a while.
 */
export function dropSentAhead() {
  for (const [address, answer] of answers) {
    if (address.startsWith("api/") && answer.complete !== false) answers.delete(address);
  }
  setTimeout(() => answers.clear(), GRACE_MS);
}
