# Writes the text that OpTable.td spells out to OUTPUT. TABLEGEN is llvm-tblgen.

execute_process(COMMAND ${TABLEGEN} --dump-json ${SOURCE}
  OUTPUT_VARIABLE records COMMAND_ERROR_IS_FATAL ANY)
string(JSON text GET "${records}" OpTable text)
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT "${text}")
