package yamldoc

import (
	"bytes"
	"errors"
	"strconv"

	located "go.yaml.in/yaml/v4"
)

// locate returns where the parser met err, and where the construct that it was reading starts.
//
// Version 3 of the library reads our input, because it takes what kubectl takes, such
// as [sh, -]. But its errors have no column, and their line is that of the enclosing
// block. Version 4 reports both places, so it is asked for them. If it stops at
// something else, only the line in err is known.
func locate(text []byte, err error) (at, start *Error) {
	line := 0
	if prefix := libraryPrefix.FindStringSubmatch(err.Error()); prefix != nil {
		line, _ = strconv.Atoi(prefix[1]) // It is 0 if err names no line.
	}
	decoder := located.NewDecoder(bytes.NewReader(withoutVersion12(text)))
	var again error
	for again == nil {
		again = decoder.Decode(new(located.Node))
	}
	e, ok := errors.AsType[*located.LoadError](again)
	if !ok || e.Mark.Line < line || e.Message != libraryPrefix.ReplaceAllString(err.Error(), "") {
		return &Error{Line: line}, &Error{Line: line}
	}
	return &Error{Line: e.Mark.Line, Column: e.Mark.Column}, &Error{Line: e.ContextMark.Line, Column: e.ContextMark.Column}
}
