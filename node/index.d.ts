/** A connection that can load SQLite extensions, such as a `Database` of better-sqlite3. */
export interface Connection {
  loadExtension(path: string): unknown;
}

/**
 * Adds Windrow's SQL functions to a connection.
 *
 * @example
 * const db = new Database("plant.db");
 * windrow.load(db);
 *
 * @throws If the package was built for another kind of machine.
 */
export function load(database: Connection): void;

/** The path of the extension, for any other SQLite binding. */
export function loadablePath(): string;
