;;; specflow.el --- Specflow LS in Eglot  -*- lexical-binding: t -*-

;;; Commentary:

;; Needs specflow-ls on PATH, and `yaml-mode' or `yaml-ts-mode'.
;; `eglot-code-actions' has the quick fixes, and starts and steers runs.

;;; Code:

(require 'eglot)

(defclass specflow-server (eglot-lsp-server) ())

(cl-defmethod eglot-client-capabilities ((_server specflow-server))
  (plist-put (cl-call-next-method) :experimental '(:specflow (:ask t))))

(cl-defmethod eglot-handle-request
  ((_server specflow-server) (_method (eql specflow/ask)) &key variables &allow-other-keys)
  "Ask for the value of each of VARIABLES.  Quitting cancels the start."
  (condition-case nil
      (let ((values (make-hash-table :test #'equal)))
        (seq-doseq (variable variables)
          (let* ((name (plist-get variable :name))
                 (words (remove "" (list (plist-get variable :title) (plist-get variable :description))))
                 (label (if words (string-join words ". ") name)))
            (puthash name (read-string (concat label ": ") (plist-get variable :defaultValue)) values)))
        values)
    (quit nil)))

(cl-defmethod eglot-handle-request
  ((_server specflow-server) (_method (eql window/showMessageRequest)) &key message actions &allow-other-keys)
  "Ask MESSAGE with none of ACTIONS filled in.
A run asks while you type, and a RET that was meant for the buffer must not answer it."
  (condition-case nil
      (let* ((enable-recursive-minibuffers t)
             (titles (seq-map (lambda (action) (plist-get action :title)) actions))
             (chosen (completing-read (format "%s\n(%s): " message (string-join titles ", ")) titles nil t nil nil "")))
        (and (member chosen titles) (list :title chosen)))
    (quit nil)))

;; Eglot in Emacs 30.2 leaves a URI's path as bytes, and so shows no diagnostics under a folder whose name is not ASCII.
(defun specflow--decoded (path)
  (decode-coding-string path 'utf-8))
(advice-add 'eglot-uri-to-path :filter-return #'specflow--decoded)

(defun specflow-ensure ()
  "Start the server if this buffer is a workflow or one of its tests."
  (when (string-match-p "\\.specflow\\.yaml\\'\\|/\\.specflow/agentflow/" (or buffer-file-name ""))
    (eglot-ensure)))

(add-to-list 'eglot-server-programs '((yaml-mode yaml-ts-mode) specflow-server "specflow-ls" "--stdio"))
(add-hook 'yaml-mode-hook #'specflow-ensure)
(add-hook 'yaml-ts-mode-hook #'specflow-ensure)

(provide 'specflow)
;;; specflow.el ends here
