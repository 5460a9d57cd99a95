const nouns = {
  en: ['Files', 'Orders', 'Invoices', 'Photos', 'Notes', 'Tasks', 'Reports', 'Messages'],
  de: ['Dateien', 'Bestellungen', 'Rechnungen', 'Fotos', 'Notizen', 'Aufgaben', 'Berichte', 'Nachrichten'],
  nl: ['Bestanden', 'Bestellingen', 'Facturen', "Foto's", 'Notities', 'Taken', 'Rapporten', 'Berichten'],
};
const verbs = {
  en: ['saved', 'deleted', 'sent', 'found', 'moved'],
  de: ['gespeichert', 'gelöscht', 'gesendet', 'gefunden', 'verschoben'],
  nl: ['opgeslagen', 'verwijderd', 'verzonden', 'gevonden', 'verplaatst'],
};

/** The sound messages of each language. Some end in a full stop, which earns only a warning. */
export const messages = {};
for (const language of Object.keys(nouns)) {
  messages[language] = {};
  nouns[language].forEach((noun, n) => {
    verbs[language].forEach((verb, v) => {
      const stop = language !== 'en' && (n + v) % 6 === 1 ? '.' : '';
      messages[language][`${nouns.en[n].toLowerCase()}.${verbs.en[v]}`] = `${noun} ${verb}: {count}${stop}`;
    });
  });
}
