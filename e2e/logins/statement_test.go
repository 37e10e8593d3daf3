package logins

import (
	"regexp"
	"strconv"
)

// statement is one of the cases' few SQL statements, for a server that does the same thing in its own way.
type statement struct {
	verb, table string
	// number is the first one after the table's name: the value to insert, or to delete.
	number int
}

var statementPattern = regexp.MustCompile(`^([A-Z]+) (?:1$|(?:TABLE |INTO |FROM |id FROM )?(\w+)\D*(\d*))`)

// parse gives "SELECT 1" no table.
func parse(text string) statement {
	parts := statementPattern.FindStringSubmatch(text)
	number, _ := strconv.Atoi(parts[3]) // Most statements have none.
	return statement{parts[1], parts[2], number}
}

// runEach is [session.run] for a server that takes one statement at a time.
func runEach(texts []string, do func(statement) (string, error)) (answer string, err error) {
	for _, text := range texts {
		if answer, err = do(parse(text)); err != nil {
			break
		}
	}
	return answer, err
}
